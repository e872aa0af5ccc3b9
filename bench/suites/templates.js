import { join } from "node:path";
import { dump, load } from "js-yaml";
import { inTurns, run, timed, writeFiles } from "../support/measure.js";
import { functionChain } from "../support/stacks.js";
import { row } from "../support/table.js";

export const title = "Templates";

const ROUNDS = 9;

/** Times the first call of a fresh process, as a repair makes it. */
const FIRST_CALL = `
  import { readFileSync } from "node:fs";
  const { deriveRemovalTemplate } = await import(process.argv[1]);
  const body = readFileSync(process.argv[2], "utf8");
  const startedAt = performance.now();
  deriveRemovalTemplate(body, ["Function499"], "shop");
  console.log(performance.now() - startedAt);`;

export default async function templates({ library, libraryUrl, folder }) {
  const [smallJson, json, largeJson] = [50, 500, 2_000].map((count) =>
    JSON.stringify(functionChain(count), null, 2),
  );
  const [smallYaml, yaml] = [50, 500].map((count) => dump(functionChain(count)));
  const removal = (body, count) => () =>
    timed(() => library.deriveRemovalTemplate(body, [`Function${count - 1}`], "shop"));
  const parse = (body) => () => timed(() => library.parseTemplate(body));
  const file = join(writeFiles(folder, { "template.json": json }), "template.json");
  const cold = async () => {
    const { stdout } = await run(["node", "--input-type=module", "-e", FIRST_CALL, libraryUrl, file]);
    return { ms: Number(stdout) };
  };
  const compare = async (work, ours, against, other, target) =>
    row(work, await inTurns(ROUNDS, { ours, [against]: other }, { warmUps: 2 }), { against, ...target });
  const size = (body) => `${(body.length / 1e6).toFixed(1)} MB`;
  return [
    row(
      `Derive a removal, 500 resources, ${size(json)} of JSON`,
      await inTurns(ROUNDS, { ours: removal(json, 500) }),
      { atMost: 100 },
    ),
    row("The same, as the first call of a process", await inTurns(ROUNDS, { ours: cold }), { atMost: 100 }),
    await compare("The same, 2,000 resources", removal(largeJson, 2_000), "500", removal(json, 500), {
      within: 5,
    }),
    await compare(
      `The same, ${size(yaml)} of YAML`,
      removal(yaml, 500),
      "js-yaml's `load`",
      () => timed(() => load(yaml)),
      { within: 1.5 },
    ),
    await compare("Parse JSON, 500 resources", parse(json), "50", parse(smallJson)),
    await compare("Parse YAML, 500 resources", parse(yaml), "50", parse(smallYaml)),
  ];
}
