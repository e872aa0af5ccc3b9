import { handlerFailure, type Provider, type ResourceRequest } from "../provider.ts";
import type { World } from "../world.ts";

export interface Parameter {
  value: string;
  type: string;
  version: number;
  modifiedAt: Date;
}

const BOOTSTRAP_VERSION = "34";

function bootstrapped(world: World): Map<string, Parameter> {
  return new Map([["/cdk-bootstrap/hnb659fds/version", firstVersion(world, BOOTSTRAP_VERSION)]]);
}

const parametersOf = (world: World) => world.state(bootstrapped);

function firstVersion(world: World, value: string): Parameter {
  return { value, type: "String", version: 1, modifiedAt: world.date() };
}

/** Every public parameter exists, and holds the id of a machine image, as nearly all that templates read do. */
export function readParameter(world: World, name: string): Parameter | undefined {
  return name.startsWith("/aws/service/")
    ? firstVersion(world, "ami-0123456789abcdef0")
    : parametersOf(world).get(name);
}

export function writeParameter(world: World, name: string, value: string, type?: string): Parameter {
  const previous = readParameter(world, name);
  const version = (previous?.version ?? 0) + 1;
  const parameter = { value, type: type ?? previous?.type ?? "String", version, modifiedAt: world.date() };
  parametersOf(world).set(name, parameter);
  return parameter;
}

function provide({ world, properties }: ResourceRequest, name: string) {
  const { value, type } = writeParameter(
    world,
    name,
    String(properties.Value),
    String(properties.Type ?? "String"),
  );
  return { physicalId: name, attributes: { Type: type, Value: value } };
}

export const parameterProvider: Provider = {
  create(request) {
    const { world, physicalName } = request;
    if (!readParameter(world, physicalName)) return provide(request, physicalName);
    const message = `Resource of type 'AWS::SSM::Parameter' with identifier '${physicalName}' already exists.`;
    throw handlerFailure(message, "AlreadyExists");
  },
  update: (request) => provide(request, request.physicalId),
  delete({ world, physicalId }) {
    parametersOf(world).delete(physicalId);
  },
};
