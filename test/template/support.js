import { expect } from "vitest";

/** The error that `work` throws. */
export function errorOf(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
  return expect.unreachable("nothing was thrown");
}

export const queue = (Properties, attributes) => ({ Type: "AWS::SQS::Queue", Properties, ...attributes });

export const bodyOf = (Resources, sections) => JSON.stringify({ Resources, ...sections });
