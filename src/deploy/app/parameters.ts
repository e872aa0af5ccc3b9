import { own } from "../../core/data.ts";
import { invalid } from "../../core/errors.ts";
import type { Finding } from "../../core/finding.ts";
import { didYouMean } from "../../core/words.ts";
import type { StackArtifact } from "../../sources/cdk/assembly.ts";
import type { Member } from "./run-stacks.ts";

type Given = Record<string, string>;

const namesOf = ({ stackName, hierarchicalId }: StackArtifact) => [stackName, hierarchicalId];

function split(word: string): { scope?: string; key: string } {
  const colon = word.lastIndexOf(":");
  return colon < 0 ? { key: word } : { scope: word.slice(0, colon), key: word.slice(colon + 1) };
}

/** `Key` goes to every stack that declares it. `Stack:Key` goes to that stack alone, and wins. */
export function parametersFor({ artifact, files }: Member, given: Given = {}): Given {
  const entries = Object.entries(given).map(([word, value]) => ({ ...split(word), value }));
  const shared = entries.filter(
    ({ scope, key }) => scope === undefined && own(files.template.Parameters, key),
  );
  const scoped = entries.filter(({ scope }) => scope !== undefined && namesOf(artifact).includes(scope));
  return {
    ...artifact.parameters,
    ...Object.fromEntries([...shared, ...scoped].map(({ key, value }) => [key, value])),
  };
}

/** Refuses a value meant for a stack that the app lacks, and reports one that no stack has a use for. */
export function checkParameters(stacks: StackArtifact[], members: Member[], given: Given = {}): Finding[] {
  const names = stacks.flatMap(namesOf);
  const declared = members.flatMap(({ files }) => Object.keys(files.template.Parameters ?? {}));
  return Object.keys(given).flatMap((word) => {
    const { scope, key } = split(word);
    if (scope !== undefined && !names.includes(scope)) {
      const message = `The parameter ${word} is for a stack that the app does not have.${didYouMean(scope, names)}`;
      throw invalid("STACK_NOT_IN_APP", message);
    }
    if (scope !== undefined || declared.includes(key)) return [];
    const message = `No stack has a parameter ${key}, so its value is not used.${didYouMean(key, declared)}`;
    return [{ code: "UNKNOWN_PARAMETER", message }];
  });
}
