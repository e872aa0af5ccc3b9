/**
 * Keeps a failed write from cutting an operation off halfway. A reader that left wanted no more, but a file that
 * was cut short must not pass for the whole output, so that fails the command once it has ended.
 */
export function outliveOutput(): void {
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  process.stdout.once("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && !process.stdout.isTTY) process.once("beforeExit", () => report(error));
  });
}

async function report(cause: Error): Promise<void> {
  const [{ reportError }, { failed }] = await Promise.all([
    import("./ending.ts"),
    import("../core/errors.ts"),
  ]);
  const { exitCode } = process;
  const message = `The command ran to its end, but its output could not be written: ${cause.message}`;
  reportError({}, failed("OUTPUT_LOST", message));
  if (exitCode) process.exitCode = exitCode;
}
