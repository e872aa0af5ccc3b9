import { parseArgs } from "node:util";
import { expect } from "vitest";

/** Runs a printed command with the built CLI. */
export const throughCli = (account) => async (command) => (await account.cli(...command, "--json")).result;

/** Runs a printed command with the library, which saves a process where there are many. */
export const throughLibrary = (account) => (command) => {
  const [words, confirm] = [command.slice(0, indexOf(command, "--confirm")), valuesOf(command, "--confirm")];
  const text = { type: "string" };
  const flag = { type: "boolean" };
  const options = {
    region: text,
    "endpoint-url": text,
    "stack-name": text,
    "revert-drift": flag,
    "start-empty": flag,
  };
  const { values, positionals } = parseArgs({ args: words, options, allowPositionals: true });
  const [verb, action = "", stackName = values["stack-name"], ...targets] = positionals;
  const operation = verb + action.replace(/^./, (letter) => letter.toUpperCase());
  const flags = { revertDrift: values["revert-drift"], startEmpty: values["start-empty"] };
  return account.call(operation, {
    stackName,
    targets,
    confirm: confirm.length > 0 ? confirm : undefined,
    ...flags,
  });
};

const indexOf = (command, flag) => (command.includes(flag) ? command.indexOf(flag) : command.length);

function valuesOf(command, flag) {
  const rest = command.slice(indexOf(command, flag) + 1);
  const end = rest.findIndex((word) => word.startsWith("--"));
  return end < 0 ? rest : rest.slice(0, end);
}

/** Someone who does only what is printed, and agrees to what they are asked. */
export function obedientUser(account, run = throughCli(account)) {
  const before = account.resources();
  const consented = new Set();
  const transcript = [];

  async function follow(commands) {
    for (const command of commands) {
      expect(transcript.length, transcript.join("\n")).toBeLessThan(40);
      for (const id of [...valuesOf(command, "--confirm"), ...valuesOf(command, "--allow-data-loss")])
        consented.add(id);
      const { outcome, code, message, commands: next = [] } = await run(command);
      transcript.push(`${command.join(" ")} → ${outcome} ${code}: ${message}`);
      if (next.length === 0 && code !== "UNSTUCK")
        expect(["succeeded", "unchanged"], transcript.join("\n")).toContain(outcome);
      // What a finished repair suggests, doctor and drift name too. Only a question or a pause must be answered here.
      const isUnfinished = outcome !== "attention" || code !== "UNSTUCK";
      await follow(isUnfinished ? next : next.filter((one) => one.includes("--revert-drift")));
    }
  }

  return {
    follow,
    transcript,

    /** Follows doctor, then drift, once each. */
    async recover() {
      await follow((await account.doctor()).commands);
      await follow((await account.drift()).findings.flatMap(({ commands = [] }) => commands));
    },

    /** Whatever existed at the start is still the same resource, unless its loss was agreed to by name. */
    expectNoUnconsentedLoss(...expendable) {
      const now = new Set(account.resources().map(({ created }) => created));
      const lost = before.filter(({ created }) => !now.has(created)).map(({ logicalId }) => logicalId);
      const unasked = lost.filter((id) => !consented.has(id) && !expendable.includes(id));
      expect(unasked, transcript.join("\n")).toEqual([]);
    },
  };
}
