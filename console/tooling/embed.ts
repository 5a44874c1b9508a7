import { writeFileSync } from "node:fs";
import { extname } from "node:path";
import { gzipSync } from "node:zlib";
import type { Plugin } from "vite";

const mediaTypes: Record<string, string> = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

function literal(bytes: Buffer): string {
  const octal = (byte: string) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${bytes.toString("latin1").replace(/[^ -~]|["?\\]/g, octal)}"sv`;
}

function entry(path: string, bytes: Buffer): string {
  const type = mediaTypes[extname(path)];
  if (!type) throw new Error(`${path} has no media type in tooling/embed.ts`);
  const gzipped = gzipSync(bytes, { level: 9 });
  return `{"${path}", "${type}", ${literal(bytes)}, ${literal(gzipped)}},`;
}

/** Given a file's name, makes the build's only output the C++ behind src/api/console/files.h. */
export function embed(file: string | undefined): Plugin | undefined {
  if (!file) return undefined;
  return {
    name: "rowtide-embed",
    config: () => ({ build: { write: false } }),
    generateBundle: {
      order: "post",
      handler(_options, bundle) {
        const entries = Object.values(bundle).map((part) =>
          entry(part.fileName, Buffer.from(part.type === "chunk" ? part.code : part.source)),
        );
        const lines = [
          '#include "api/console/files.h"',
          "using namespace std::string_view_literals;",
          "std::span<const rowtide::console::File> rowtide::console::files() {",
          "static constexpr File all[]{",
          ...entries,
          "};",
          "return all;",
          "}\n",
        ];
        writeFileSync(file, lines.join("\n"));
      },
    },
  };
}
