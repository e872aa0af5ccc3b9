import type { World } from "../world.ts";

export interface Parameter {
  value: string;
  type: string;
  version: number;
  modifiedAt: Date;
}

const BOOTSTRAP_VERSION = "30";

function bootstrapped(world: World): Map<string, Parameter> {
  return new Map([["/cdk-bootstrap/hnb659fds/version", firstVersion(world, BOOTSTRAP_VERSION)]]);
}

function firstVersion(world: World, value: string): Parameter {
  return { value, type: "String", version: 1, modifiedAt: new Date(world.now()) };
}

export const parametersOf = (world: World) => world.state(bootstrapped);

/** Every public parameter exists, and holds the id of a machine image, as nearly all that templates read do. */
export function readParameter(world: World, name: string): Parameter | undefined {
  return name.startsWith("/aws/service/")
    ? firstVersion(world, "ami-0123456789abcdef0")
    : parametersOf(world).get(name);
}
