import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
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

const LOCAL_COMMANDS = "src/cli/commands/local";

/** A local command is over in tens of milliseconds, which loading it as thirty shared chunks would double. */
const separateLocalCommands = {
  name: "separate-local-commands",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\/commands\/local\// }, ({ path }) => ({
      path: `./local/${basename(path, ".ts")}.js`,
      external: true,
    })),
};

rmSync("dist", { recursive: true, force: true });

const options = {
  bundle: true,
  minify: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // The SDK's ES modules shake down to the commands we send; its CommonJS build does not.
  mainFields: ["module", "main"],
  loader: { ".yaml": "text" },
  // The SDK is bundled at a version that supports Node 20, so its warning about later versions does not apply.
  define: { "process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED": '"true"' },
  legalComments: "none",
  metafile: true,
  // Bundled CommonJS dependencies still require Node's built-in modules.
  banner: {
    js: 'import{createRequire as __require}from"node:module";const require=__require(import.meta.url);',
  },
};

const builds = await Promise.all([
  build({
    ...options,
    entryPoints: { cli: "src/cli/main.ts", index: "src/index.ts", testing: "src/testing.ts" },
    outdir: "dist",
    splitting: true,
    plugins: [assetLibrary, separateLocalCommands],
  }),
  build({
    ...options,
    entryPoints: [
      ...readdirSync(LOCAL_COMMANDS).map((file) => ({
        in: `${LOCAL_COMMANDS}/${file}`,
        out: basename(file, ".ts"),
      })),
      { in: "src/local/keeper/main.ts", out: "keeper" },
    ],
    outdir: "dist/local",
  }),
]);
const inputs = new Set(builds.flatMap(({ metafile }) => Object.keys(metafile.inputs)));

chmodSync("dist/cli.js", 0o755);
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", licenceNotices([...inputs]));
