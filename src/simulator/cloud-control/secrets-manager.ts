import { jsonService } from "../protocols/json.ts";
import { ServiceError } from "../service-error.ts";
import type { World } from "../world.ts";
import { allResources } from "./resources.ts";

/** A secret goes by its name, its ARN, or its ARN without the random ending. */
function DescribeSecret({ SecretId = "" }: { SecretId?: string }, world: World) {
  const secret = allResources(world).find(
    ({ type, name, physicalId }) =>
      type === "AWS::SecretsManager::Secret" &&
      [name, physicalId, physicalId.replace(/-\w{6}$/, "")].includes(SecretId),
  );
  if (secret) return { ARN: secret.physicalId, Name: secret.name };
  throw new ServiceError("ResourceNotFoundException", "Secrets Manager can't find the specified secret.");
}

export const secretsManager = jsonService({
  name: "secretsmanager",
  target: "secretsmanager",
  version: "1.1",
  actions: { DescribeSecret },
});
