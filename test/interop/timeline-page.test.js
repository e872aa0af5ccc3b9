import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { timelineHtml } from "../../src/index.ts";
import { HOSTILE, SECRET, useFailedRelease } from "../sharing/release.js";
import { fastClock } from "../support/clock.js";
import { topic, useAccount } from "../support/stacks.js";
import { debianProgram } from "../support/tools.js";

/** A folder to keep a screenshot of each page in. */
const SCREENSHOTS = process.env.STACKWRIGHT_SCREENSHOTS;
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

let browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: await debianProgram("chromium"), args: OFFLINE });
});
afterAll(() => browser?.close());

/** Serves `html` on loopback and opens it. `complaints` are the browser's, and `requests` what the server got. */
async function open(html, options) {
  const [requests, complaints] = [[], []];
  const server = createServer((request, response) => {
    requests.push(request.url);
    response.setHeader("content-type", "text/html").end(html);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  onTestFinished(() => page.close().then(() => server.close()));
  page.on("console", (message) => complaints.push(message.text()));
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  const keep = (name) => SCREENSHOTS && page.screenshot({ path: join(SCREENSHOTS, `${name}.png`) });
  return { page, requests, complaints, keep };
}

const rowOf = (page, path) => page.locator("details", { has: page.locator(`[title="${path}"]`) });
const overflows = (page) => page.evaluate(() => document.documentElement.scrollWidth > window.innerWidth);

test("failed tasks sit within their service's bar, in light and dark, on a desk and on a phone", async () => {
  const seconds = { Alerts: 2, Jobs: 5, Mail: 3, Task: 1, Service: 1 };
  const account = await useFailedRelease(["Starting web 2.0.0", "Error: DATABASE_URL is not set"], {
    resources: { Jobs: { Type: "AWS::SQS::Queue" }, Mail: topic({}, { DependsOn: "Jobs" }) },
    scenario: {
      resources: Object.fromEntries(Object.entries(seconds).map(([id, time]) => [id, { seconds: time }])),
    },
    speed: 5,
  });
  const html = timelineHtml(await account.call("timeline"));
  const backgrounds = new Set();
  const looks = {
    light: {},
    dark: { colorScheme: "dark" },
    phone: { viewport: { width: 390, height: 1300 } },
  };
  for (const [name, options] of Object.entries(looks)) {
    const { page, complaints, keep } = await open(html, options);
    const service = rowOf(page, "Backend/Service");
    const bar = await service.locator("rect.failed").boundingBox();
    const marks = await service.locator("circle").all();
    expect(marks.length).toBeGreaterThanOrEqual(3);
    for (const mark of marks) {
      const { x, width } = await mark.boundingBox();
      expect(x + width / 2).toBeGreaterThan(bar.x);
      expect(x + width / 2).toBeLessThan(bar.x + bar.width);
    }
    const rollback = await page.locator(".backdrop .rollback").boundingBox();
    expect(rollback.x).toBeGreaterThan(bar.x + bar.width - 1);
    expect([await overflows(page), complaints]).toEqual([false, []]);
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    await keep(name);
  }
  expect(backgrounds.size).toBe(2);
});

test("status reasons and log lines stay text, and no request leaves the page", async () => {
  const account = await useFailedRelease([...HOSTILE, SECRET], {
    resources: { Extra: topic() },
    scenario: { resources: { Extra: { fail: ["delete"], reason: `">${HOSTILE[0]}` } } },
  });
  const html = timelineHtml(await account.call("timeline"));
  const { page, requests, complaints, keep } = await open(html);
  await rowOf(page, "Extra").locator("summary").click();
  expect(await rowOf(page, "Extra").innerText()).toContain(HOSTILE[0]);
  expect(await page.locator("pre").innerText()).toBe([...HOSTILE, "****"].join("\n"));
  expect(await page.locator("script, img, a, body style").count()).toBe(0);
  expect([requests, complaints]).toEqual([["/"], []]);
  await keep("hostile");

  // The policy is a second line of defence, which holds even if markup did get in.
  const breached = await open(html.replace("<main>", () => `<main>${HOSTILE[0]}`));
  expect(await breached.page.title()).toMatch(/^shop: /);
  expect(breached.requests).toEqual(["/"]);
});

test("a running operation of 500 resources keeps its axis in view, and filters without a script", async () => {
  const ids = Array.from({ length: 500 }, (_, index) => `Topic${index}`);
  const Resources = Object.fromEntries(
    ids.map((id, index) => [id, topic({}, index >= 25 ? { DependsOn: ids[index - 25] } : {})]),
  );
  const resources = Object.fromEntries(ids.map((id, index) => [id, { seconds: 2 + ((index * 7) % 25) }]));
  const account = await useAccount(
    { resources: { ...resources, Topic499: { hang: ["create"] } } },
    { clock: fastClock(50) },
  );
  await account.cloudFormation.createStack({
    StackName: "shop",
    TemplateBody: JSON.stringify({ Resources }),
  });
  const isOnlyOneLeft = ({ resources }) =>
    resources.filter(({ spans }) => spans[0].state === "done").length === 499 && resources.length === 500;
  await vi.waitUntil(async () => isOnlyOneLeft(await account.call("timeline")), {
    timeout: 120_000,
    interval: 2_000,
  });
  const timeline = await account.call("timeline");
  const { page, keep } = await open(timelineHtml(timeline), { javaScriptEnabled: false });
  const rows = page.locator("details:visible");
  expect(await rows.count()).toBe(500);
  await keep("large");
  await rows.last().scrollIntoViewIfNeeded();
  expect((await page.locator(".axis").boundingBox()).y).toBe(0);
  await keep("large-scrolled");
  await page.getByLabel("Only the critical path").check();
  expect(await rows.count()).toBe(timeline.criticalPath.length);
  expect(await rowOf(page, "Topic499").locator("rect.running").count()).toBe(1);
});
