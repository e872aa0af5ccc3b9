import { STS } from "@aws-sdk/client-sts";

/** Stops the run before any test, unless the credentials are for the account that its owner has named. */
export default async function requireNamedAccount() {
  const named = process.env.STACKWRIGHT_LIVE_ACCOUNT ?? "";
  if (!/^\d{12}$/.test(named)) {
    throw new Error(
      "These tests create and delete real resources. Read docs/testing.md, then set STACKWRIGHT_LIVE_ACCOUNT to the 12 digits of your account.",
    );
  }
  const { Account } = await new STS().getCallerIdentity({});
  if (Account !== named) throw new Error(`These credentials are for account ${Account}, not ${named}.`);
}
