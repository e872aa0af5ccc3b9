import { messageOf } from "../core/errors.ts";
import type { HttpReply, HttpRequest } from "./service.ts";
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
  const { accessKeyId, region = "us-east-1", signingName } = credentialScope(request);
  const service = services.find((each) =>
    signingName ? each.signingName === signingName : each.recognises(request),
  );
  if (!service) return unknownService(request, signingName);
  try {
    const { action, run } = service.decode(request);
    record(service.name, action);
    if (!run)
      throw new ServiceError("InvalidAction", `The simulator does not implement ${service.name}:${action}.`);
    const world = account.world(region);
    return await run(world, callerOf(world, accessKeyId));
  } catch (error) {
    const known =
      error instanceof ServiceError ? error : new ServiceError("InternalFailure", messageOf(error), 500);
    return service.encodeError(known, request);
  }
}

function credentialScope({ headers, url }: HttpRequest) {
  const scope =
    /Credential=([^,\s]+)/.exec(headers.authorization ?? "")?.[1] ?? url.searchParams.get("X-Amz-Credential");
  const [accessKeyId, , region, signingName] = scope?.split("/") ?? [];
  return { accessKeyId, region, signingName };
}

function unknownService(request: HttpRequest, signingName = "unsigned"): HttpReply {
  return { status: 400, body: `The simulator does not implement ${signingName}:${request.method}.` };
}
