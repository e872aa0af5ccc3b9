/** Services differ in the case of their fields. */
interface Paged {
  NextToken?: string;
  nextToken?: string;
}

/** Every page of a call. A page may be empty and still have a successor. */
export async function* pages<Page extends Paged>(
  fetchPage: (NextToken: string | undefined) => Promise<Page>,
): AsyncGenerator<Page> {
  let token: string | undefined;
  do {
    const page = await fetchPage(token);
    yield page;
    token = page.NextToken ?? page.nextToken;
  } while (token);
}

export async function allItems<Page extends Paged, Item>(
  fetchPage: (NextToken: string | undefined) => Promise<Page>,
  itemsOf: (page: Page) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of pages(fetchPage)) items.push(...(itemsOf(page) ?? []));
  return items;
}
