import { inTurns, run } from "../support/measure.js";
import { row } from "../support/table.js";

export const title = "Start-up";

const BARE = "`node -e 0`";

export default async function startup({ stackwright, libraryUrl }) {
  const commands = {
    "`--version`": [stackwright, "--version"],
    "`--help`": [stackwright, "--help"],
    '`import "stackwright"`': ["node", "--input-type=module", "-e", `import "${libraryUrl}"`],
  };
  const rows = [];
  for (const [work, command] of Object.entries(commands)) {
    const contenders = { ours: () => run(command), [BARE]: () => run(["node", "-e", "0"]) };
    const within = command[0] === stackwright ? 1.5 : undefined;
    rows.push(row(work, await inTurns(21, contenders, { warmUps: 1 }), { against: BARE, within }));
  }
  return rows;
}
