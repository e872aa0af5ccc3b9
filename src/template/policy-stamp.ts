/** The `Metadata` key on a resource whose policy a repair has changed. It makes CloudFormation see an update. */
export const POLICY_STAMP_KEY = "stackwright:policy";
