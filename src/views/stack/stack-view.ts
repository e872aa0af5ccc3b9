import type { StackEvent, StackResult } from "../../deploy/events.ts";
import type { Terminal } from "../terminal.ts";
import type { View } from "../view.ts";
import { plainView } from "./plain.ts";

export type StackView = View<StackEvent, StackResult>;

/** The view of every command that follows stacks: live on a terminal, and timestamped lines anywhere else. */
export async function stackView(terminal: Terminal): Promise<StackView> {
  if (!terminal.isLive) return plainView(terminal);
  const { liveView } = await import("./live.ts");
  return liveView(terminal);
}
