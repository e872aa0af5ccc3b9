import { easeOff } from "../../core/poll.ts";

export interface Activity {
  elapsedMs: number;
  /** Since the last new event. */
  quietMs: number;
  /** Whether every planned change is under way, so that the next news may be the last. */
  hasBegunAll: boolean;
  /** Whether CloudFormation has nothing left to do but declare the end. */
  isFinishing: boolean;
  /** How many stacks one poll asks about. */
  stacksRead: number;
}

const SHORT_OPERATION_MS = 15_000;
const RECENT_MS = 4_000;

/**
 * How long to wait before reading events again. A short operation's end is seen within half a second on
 * average, and a long operation stays under one call a second however many nested stacks it has.
 */
export function followDelayMs(activity: Activity): number {
  const { elapsedMs, quietMs, hasBegunAll, isFinishing, stacksRead } = activity;
  if (isFinishing && quietMs < RECENT_MS) return easeOff(elapsedMs < 1_000 ? 40 : 200, 500)(quietMs);
  if (elapsedMs < SHORT_OPERATION_MS) return easeOff(40, hasBegunAll ? 350 : 700)(elapsedMs);
  return (quietMs < RECENT_MS ? 1_400 : 1_800) * Math.min(stacksRead, 8);
}
