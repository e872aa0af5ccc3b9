import { invalid } from "../core/errors.ts";
import { readText } from "../core/read-text.ts";
import { findFaults } from "../template/check.ts";
import { placeAt, readDocument, templateOf } from "../template/parse.ts";
import { MAX_LENGTH } from "../template/syntax.ts";
import type { Template } from "../template/template.ts";
import { filePathOf } from "./file-path.ts";

export interface TemplateSource {
  /** The text to send to CloudFormation. */
  body: string;
  template: Template;
}

export interface TemplateFile extends TemplateSource {
  path: string;
}

const MAX_FAULTS_SHOWN = 10;

export function readTemplateFile(argument: string): TemplateFile {
  const path = filePathOf(argument);
  return { path, ...templateFromBody(readText(path, MAX_LENGTH), path) };
}

/** Parses a template and rejects what CloudFormation is certain to reject, with the place of each fault. */
export function templateFromBody(body: string, source = "template"): TemplateSource {
  const document = readDocument({ text: body, name: source });
  const template = templateOf(document);
  const [first, ...others] = findFaults(template, MAX_FAULTS_SHOWN).map(
    ({ path, cause }) => `${placeAt(document, path)}: ${cause}`,
  );
  if (first) throw invalid("TEMPLATE_INVALID", first, others.length > 0 ? { evidence: others } : {});
  return { body: document.source.text, template };
}
