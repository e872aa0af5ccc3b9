import picocolors from "picocolors";
import { expect, test } from "vitest";
import { Board } from "../../src/views/stack/board.ts";
import { frameLines } from "../../src/views/stack/frame.ts";

const timestamp = "2030-01-01T00:00:00.000Z";

function frameAfter(events, rows = 24) {
  const board = new Board();
  for (const event of events) {
    board.meet(event);
    board.apply(event, 0);
  }
  return frameLines(board, { rows, columns: 100, nowMs: 0, style: picocolors.createColors(false) });
}
const queued = (stack) => ({ type: "queued", stack, after: [] });
const updating = (stack) => ({ type: "stack-status", stack, status: "UPDATE_IN_PROGRESS", timestamp });

test("the live frame shows the running stacks by construct, and counts those that wait or are over", () => {
  const resource = { path: "Jobs1A2B", constructPath: "B/Jobs", resourceType: "AWS::SQS::Queue" };
  const lines = frameAfter([
    { type: "notice", stack: "", code: "STAGES_LEFT_OUT", message: "" },
    ...["A", "B", "C"].map(queued),
    { type: "target", stack: "A" },
    { type: "stack-ended", stack: "A", outcome: "unchanged" },
    updating("B"),
    { ...updating("B"), type: "resource", ...resource },
  ]);
  expect(lines).toEqual([
    "",
    expect.stringContaining("B updating"),
    expect.stringMatching(/B\/Jobs +updating/),
    "  1 of 3 stacks done, 1 waiting",
  ]);
});

test("more running stacks than rows still fit the screen", () => {
  const names = Array.from({ length: 40 }, (_, index) => `S${index}`);
  expect(frameAfter([...names.map(queued), ...names.slice(1).map(updating)], 10)).toHaveLength(10);
});
