import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";

/** Where this user's records live, apart from any project. It may not exist yet. */
export function userStateFolder(): string {
  const { XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  // The XDG specification has a relative path ignored.
  if (XDG_STATE_HOME && isAbsolute(XDG_STATE_HOME)) return join(XDG_STATE_HOME, "stackwright");
  if (process.platform === "win32" && LOCALAPPDATA) return join(LOCALAPPDATA, "stackwright");
  return join(homedir(), ".local", "state", "stackwright");
}
