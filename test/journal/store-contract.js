import { expect, test } from "vitest";

const CHANGED = { code: "JOURNAL_CHANGED", outcome: "refused" };

/** What every journal store promises. `newStore` gives an empty one. */
export function storeContract(newStore) {
  test("a document reads back whole until it is removed", async () => {
    const store = await newStore();
    expect(await store.read("a/b.json")).toBeUndefined();
    const version = await store.replace("a/b.json", undefined, "café\n");
    expect(await store.read("a/b.json")).toEqual({ text: "café\n", version });
    await store.remove("a/b.json", version);
    expect(await store.read("a/b.json")).toBeUndefined();
    await expect(store.replace("a/b.json", version, "back")).rejects.toMatchObject(CHANGED);
  });

  test("documents are listed by the start of their keys", async () => {
    const store = await newStore();
    expect(await store.list("a/shop.")).toEqual([]);
    for (const key of ["a/shop.1.json", "a/shop.2.json", "a/shop2.1.json"])
      await store.replace(key, undefined, "");
    const documents = (await store.list("a/shop.")).filter((key) => key.endsWith(".json"));
    expect(documents.sort()).toEqual(["a/shop.1.json", "a/shop.2.json"]);
  });

  test("a write or removal from a stale reading is refused", async () => {
    const store = await newStore();
    const stale = await store.replace("j", undefined, "1");
    await store.replace("j", stale, "2");
    await expect(store.replace("j", stale, "3")).rejects.toMatchObject(CHANGED);
    await expect(store.replace("j", undefined, "3")).rejects.toMatchObject(CHANGED);
    await expect(store.remove("j", stale)).rejects.toMatchObject(CHANGED);
    expect((await store.read("j")).text).toBe("2");
  });

  test("of many writers that read the same version, one wins", async () => {
    const store = await newStore();
    const outcomes = await Promise.allSettled(
      Array.from({ length: 10 }, (_, n) => store.replace("j", undefined, `${n}`)),
    );
    const winners = outcomes.flatMap(({ status }, n) => (status === "fulfilled" ? [`${n}`] : []));
    expect(winners).toEqual([(await store.read("j")).text]);
  });
}
