// Imported on demand. A bundled CommonJS module has no named exports when it is imported directly.
export { CloudAssembly } from "@aws-cdk/cloud-assembly-api";
