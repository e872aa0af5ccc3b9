/** Every page of a call that pages by `NextToken`. A page may be empty and still have a successor. */
export async function* pages<Page extends { NextToken?: string }>(
  fetchPage: (NextToken: string | undefined) => Promise<Page>,
): AsyncGenerator<Page> {
  let token: string | undefined;
  do {
    const page = await fetchPage(token);
    yield page;
    token = page.NextToken;
  } while (token);
}

export async function allItems<Page extends { NextToken?: string }, Item>(
  fetchPage: (NextToken: string | undefined) => Promise<Page>,
  itemsOf: (page: Page) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of pages(fetchPage)) items.push(...(itemsOf(page) ?? []));
  return items;
}
