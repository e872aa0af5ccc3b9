// Outside text goes into Markdown only as code, where links, mentions, emoji and HTML all stay as typed.

export interface Section {
  /** Markdown, so outside text in it must have been through `code`. */
  title: string;
  /** Shown as typed. */
  lines?: string[];
  language?: "diff";
}

const CUT = "… cut to fit. The log has the rest.";
const LEFT_OUT = "The rest does not fit here. The log has it.\n\n";

function ticksAround(text: string, fewest: number): string {
  const runs = text.match(/`+/g) ?? [];
  return "`".repeat(runs.reduce((most, run) => Math.max(most, run.length + 1), fewest));
}

export function code(text: string): string {
  const ticks = ticksAround(text, 1);
  return `${ticks} ${text.replace(/\s+/g, " ")} ${ticks}`;
}

/** As many of the sections as fit in `room` bytes. A block that is cut is still closed. */
export function renderMarkdown(sections: Section[], room: number): string {
  let markdown = "";
  let left = room - LEFT_OUT.length;
  for (const section of sections) {
    const text = fitted(section, left);
    if (text === undefined) return left < 0 ? "" : markdown + LEFT_OUT;
    markdown += text;
    left -= Buffer.byteLength(text);
  }
  return markdown;
}

function fitted({ title, lines = [], language }: Section, room: number): string | undefined {
  const text = lines.join("\n");
  const fence = ticksAround(text, 3);
  const around = (body: string) =>
    `${title}\n\n${body && `${fence}${language ?? "text"}\n${body}\n${fence}\n\n`}`;
  if (Buffer.byteLength(around(text)) <= room) return around(text);
  const spare = room - Buffer.byteLength(around(CUT));
  if (spare <= 0) return undefined;
  const head = Buffer.from(text).subarray(0, spare).toString();
  return around(head.slice(0, head.lastIndexOf("\n") + 1) + CUT);
}
