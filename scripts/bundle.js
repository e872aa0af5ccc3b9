import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build } from "esbuild";
import { licenceNotices } from "./licence-notices.js";

const BIN = "dist/bin.cjs";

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

const separateMain = {
  name: "separate-main",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\/main\.ts$/ }, () => ({ path: "./cli.js", external: true })),
};

/** Commander loads this only to run subcommands that are other programs, and we have none. */
const withoutChildProcess = {
  name: "without-child-process",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:child_process$/ }, ({ path, importer }) =>
      /[\\/]commander[\\/]/.test(importer) ? { path, namespace: "nothing" } : undefined,
    );
    onLoad({ filter: /./, namespace: "nothing" }, () => ({ contents: "" }));
  },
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

const commonJs = { ...options, format: "cjs", banner: {}, define: { "import.meta.url": "__filename" } };

async function buildScript(name, more) {
  const outfile = `dist/${name}.cjs`;
  const built = await build({
    ...commonJs,
    entryPoints: [`src/cli/${name}-main.ts`],
    outfile,
    // A script has no module around it, so the bin passes in what it needs of one.
    banner: { js: '(function(require,__filename){"use strict";' },
    footer: { js: "})" },
    supported: { "dynamic-import": false },
    plugins: [withoutChildProcess],
    ...more,
  });
  writeFileSync(
    `dist/${name}-${process.version}-${process.platform}-${process.arch}.bin`,
    bytecodeOf(outfile),
  );
  return built;
}

const builds = await Promise.all([
  build({
    ...options,
    entryPoints: { cli: "src/cli/main.ts", index: "src/index.ts", testing: "src/testing.ts" },
    outdir: "dist",
    splitting: true,
    plugins: [assetLibrary],
  }),
  build({ ...commonJs, entryPoints: ["src/cli/bin.ts"], outfile: BIN, plugins: [separateMain] }),
  buildScript("local"),
  // It declares every command and runs none.
  buildScript("help", { external: ["./src/cli/commands/*", "./src/cli/run.ts"] }),
  build({ ...options, entryPoints: ["src/local/keeper/main.ts"], outfile: "dist/keeper.js" }),
]);
const inputs = new Set(builds.flatMap(({ metafile }) => Object.keys(metafile.inputs)));

chmodSync(BIN, 0o755);
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", licenceNotices([...inputs]));

/** Of every function, where V8 would leave each until its first call. */
function bytecodeOf(path) {
  setFlagsFromString("--no-lazy");
  const script = new Script(readFileSync(path, "utf8"));
  // V8 takes bytecode only if it was saved under the flags that it runs with.
  setFlagsFromString("--lazy");
  return script.createCachedData();
}
