export * from "../diagnosis/secrets.ts";
