export function parseArn(arn: string) {
  const [, partition = "", service = "", region = "", account = "", ...resource] = arn.split(":");
  return { partition, service, region, account, resource: resource.join(":") };
}

export const isArn = (text: string) => text.startsWith("arn:");

/** The name in a stack's ARN. A name is its own name. */
export function stackNameOf(stack: string): string {
  return isArn(stack) ? (parseArn(stack).resource.split("/")[1] ?? stack) : stack;
}
