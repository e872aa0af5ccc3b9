export type UpdateAction = "Update:Modify" | "Update:Replace" | "Update:Delete";

export interface ResourceUpdate {
  action: UpdateAction;
  logicalId: string;
  resourceType: string;
}

type Patterns = string | string[];

interface Statement {
  Effect?: string;
  Action?: Patterns;
  NotAction?: Patterns;
  Resource?: Patterns;
  NotResource?: Patterns;
  Condition?: Record<string, { ResourceType?: Patterns }>;
}

/** As AWS documents it: once a stack has a policy, an update needs an `Allow` and no `Deny`. Adding needs neither. */
export function policyAllows(body: string | undefined, update: ResourceUpdate): boolean {
  if (!body) return true;
  const { Statement = [] } = JSON.parse(body) as { Statement?: Statement | Statement[] };
  const applying = [Statement].flat().filter((statement) => applies(statement, update));
  return applying.length > 0 && applying.every(({ Effect }) => Effect === "Allow");
}

function applies(statement: Statement, { action, logicalId, resourceType }: ResourceUpdate): boolean {
  const { Action, NotAction = [], Resource, NotResource = [], Condition = {} } = statement;
  const resource = `LogicalResourceId/${logicalId}`;
  const { StringEquals, StringLike } = Condition;
  return (
    (Action ? matches(Action, action) : !matches(NotAction, action)) &&
    (Resource ? matches(Resource, resource) : !matches(NotResource, resource)) &&
    [StringEquals?.ResourceType ?? resourceType].flat().includes(resourceType) &&
    matches(StringLike?.ResourceType ?? "*", resourceType)
  );
}

function matches(patterns: Patterns, text: string): boolean {
  const source = (pattern: string) => pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*");
  return [patterns].flat().some((pattern) => new RegExp(`^${source(pattern)}$`).test(text));
}
