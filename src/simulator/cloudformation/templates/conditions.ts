import { isRecord, own } from "../../../core/data.ts";
import type { Json, Template } from "../../../template/template.ts";
import { asList, asObject, isSame, isTrue, textOf } from "../../cloud-control/values.ts";
import { formatError, templateError, validationError } from "../errors.ts";
import { evaluate, type Scope } from "./evaluate.ts";

function holds(node: Json | undefined, scope: Scope): boolean {
  const [name, argument] = (isRecord(node) && Object.entries(node)[0]) || [];
  const operands = asList(argument);
  switch (name) {
    case "Condition":
      return scope.condition(textOf(argument)) === true;
    case "Fn::And":
      return operands.every((operand) => holds(operand, scope));
    case "Fn::Or":
      return operands.some((operand) => holds(operand, scope));
    case "Fn::Not":
      return !holds(operands[0], scope);
    case "Fn::Equals":
      if (operands.length !== 2)
        throw templateError("every Fn::Equals object requires a list of 2 string parameters.");
      return isSame(evaluate(operands[0], scope), evaluate(operands[1], scope));
    case "Fn::Contains": {
      const wanted = evaluate(operands[1], scope);
      return asList(evaluate(operands[0], scope)).some((item) => isSame(item, wanted));
    }
    default:
      return isTrue(evaluate(node, scope));
  }
}

function parameterScope(template: Template, values: Map<string, Json>, condition: Scope["condition"]): Scope {
  const refuse = (name: unknown): never => {
    throw formatError(
      `Unresolved dependencies [${name}]. Cannot reference resources in the Conditions block of the template`,
    );
  };
  return {
    mappings: template.Mappings,
    parameter: (name) => values.get(name),
    condition,
    ref: refuse,
    attribute: refuse,
    importValue: refuse,
    stackOutput: refuse,
  };
}

export function evaluateConditions(template: Template, values: Map<string, Json>): Map<string, boolean> {
  const results = new Map<string, boolean>();
  const begun = new Set<string>();
  const scope = parameterScope(template, values, (name) => {
    if (results.has(name)) return results.get(name);
    const definition = own(template.Conditions, name);
    if (definition === undefined || begun.has(name))
      throw formatError(`Unresolved dependencies [${name}] in the Conditions block of the template`);
    begun.add(name);
    return results.set(name, holds(definition, scope)).get(name);
  });
  for (const name of Object.keys(template.Conditions ?? {})) scope.condition(name);
  return results;
}

/** Rules that would have to look at the account's networks are passed over. */
export function checkRules(template: Template, values: Map<string, Json>): void {
  const scope = parameterScope(template, values, () => undefined);
  for (const [name, rule] of Object.entries(template.Rules ?? {})) {
    if (/Fn::(ValueOf|RefAll|EachMember)/.test(JSON.stringify(rule))) continue;
    const { RuleCondition = true, Assertions } = asObject(rule);
    if (!holds(RuleCondition, scope)) continue;
    for (const { Assert, AssertDescription } of asList(Assertions).map(asObject))
      if (!holds(Assert, scope))
        throw validationError(textOf(AssertDescription ?? `Parameter rule ${name} was not satisfied`));
  }
}
