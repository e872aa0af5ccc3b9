import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { licenceNotices } from "./licence-notices.js";

const assetLibrary = {
  name: "asset-library",
  setup({ onLoad }) {
    // Assets are published through our own clients. The library's default ones would bring five whole SDKs.
    onLoad({ filter: /cdk-assets-lib.lib.aws\.js$/ }, () => ({ contents: "" }));
    // It puts its own bin folder first on Docker's PATH. From the bundle, that would be a folder outside the package.
    onLoad({ filter: /cdk-assets-lib.lib.private.docker\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8")
        .replace(/`\$\{pathToCdkAssets\}\$\{path\.delimiter\}/, "`")
        .replace(/const pathToCdkAssets = .*/, ""),
    }));
  },
};

rmSync("dist", { recursive: true, force: true });

const { metafile } = await build({
  entryPoints: {
    cli: "src/cli/main.ts",
    index: "src/index.ts",
    testing: "src/testing.ts",
    keeper: "src/local/keeper/main.ts",
  },
  outdir: "dist",
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // The SDK's ES modules shake down to the commands we send; its CommonJS build does not.
  mainFields: ["module", "main"],
  plugins: [assetLibrary],
  loader: { ".yaml": "text" },
  legalComments: "none",
  metafile: true,
  // Bundled CommonJS dependencies still require Node's built-in modules.
  banner: {
    js: 'import{createRequire as __require}from"node:module";const require=__require(import.meta.url);',
  },
});

chmodSync("dist/cli.js", 0o755);
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", licenceNotices(Object.keys(metafile.inputs)));
