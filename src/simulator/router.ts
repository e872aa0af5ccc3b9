import { messageOf } from "../core/errors.ts";
import { denialOf } from "./permissions.ts";
import { jsonService } from "./protocols/json.ts";
import { queryService } from "./protocols/query.ts";
import type { HttpReply, HttpRequest, Service } from "./service.ts";
import { ServiceError } from "./service-error.ts";
import { services } from "./services.ts";
import { callerOf } from "./sts/sts.ts";
import type { Account } from "./world.ts";

/** Finds the service, region and caller of a request, and runs its action. Signatures are read, not checked. */
export async function answer(
  request: HttpRequest,
  account: Account,
  record: (service: string, action: string) => void,
): Promise<HttpReply> {
  const { accessKeyId, region = "us-east-1" } = credentialScope(request);
  const service = serviceFor(request);
  try {
    const { action, permission = `${service.name}:${action}`, run } = service.decode(request);
    record(service.name, action);
    if (!run)
      throw new ServiceError("InvalidAction", `The simulator does not implement ${service.name}:${action}.`);
    const world = account.world(region);
    const caller = callerOf(world, accessKeyId);
    const denial = denialOf(permission, caller, account.scenario);
    if (denial) throw service.accessDenied(denial);
    return await run(world, caller);
  } catch (error) {
    const known =
      error instanceof ServiceError ? error : new ServiceError("InternalFailure", messageOf(error), 500);
    return service.encodeError(known, request);
  }
}

function serviceFor(request: HttpRequest): Service {
  const { signingName } = credentialScope(request);
  const known = services.find((each) =>
    signingName ? each.signingName === signingName : each.recognises(request),
  );
  return known ?? serviceWithoutActions(request, signingName);
}

function credentialScope({ headers, url }: HttpRequest) {
  const scope =
    /Credential=([^,\s]+)/.exec(headers.authorization ?? "")?.[1] ?? url.searchParams.get("X-Amz-Credential");
  const [accessKeyId, , region, signingName] = scope?.split("/") ?? [];
  return { accessKeyId, region, signingName };
}

/** Stands in for a service that the simulator lacks, so that its client can read the refusal. */
function serviceWithoutActions({ headers }: HttpRequest, name = "unknown"): Service {
  const target = headers["x-amz-target"];
  return target
    ? jsonService({ name, target: String(target).replace(/\.\w*$/, ""), version: "1.1", actions: {} })
    : queryService({ name, version: "", actions: {} });
}
