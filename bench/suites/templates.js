import { dump, load } from "js-yaml";
import { deriveRemovalTemplate, parseTemplate } from "../../dist/index.js";

const ROUNDS = 15;

/** A chain of functions, about 2 kB of indented JSON each. Only the last has no referrer. */
function templateOf(count) {
  const resource = (index) => ({
    Type: "AWS::Lambda::Function",
    DependsOn: index > 0 ? [`Function${index - 1}`] : [],
    Properties: {
      Description: {
        "Fn::Sub": `Step ${index} of \${AWS::StackName}, which handles the orders of one region`,
      },
      MemorySize: 128 + index,
      Role:
        index > 0
          ? { "Fn::GetAtt": [`Function${index - 1}`, "Arn"] }
          : "arn:aws:iam::123456789012:role/first",
      Tags: Array.from({ length: 14 }, (_, tag) => ({
        Key: `team-label-${tag}`,
        Value: `a value for tag ${tag} of function number ${index}`,
      })),
    },
  });
  return {
    Resources: Object.fromEntries(Array.from({ length: count }, (_, i) => [`Function${i}`, resource(i)])),
  };
}

/** The median time of each piece of work. They take turns, so that a busy moment slows them alike. */
function medianMs(...works) {
  const times = works.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    works.forEach((work, index) => {
      const start = performance.now();
      work();
      times[index].push(performance.now() - start);
    });
  }
  return times.map((samples) => samples.sort((a, b) => a - b)[ROUNDS >> 1]);
}

const removal = (body, count) => () => deriveRemovalTemplate(body, [`Function${count - 1}`], "bench");

export default async function run() {
  const [json, largeJson] = [500, 2000].map((count) => JSON.stringify(templateOf(count), null, 2));
  const yaml = dump(templateOf(500));
  const [fromJson, fromLargeJson] = medianMs(removal(json, 500), removal(largeJson, 2000));
  const [fromYaml, parsed, loaded] = medianMs(
    removal(yaml, 500),
    () => parseTemplate(yaml),
    () => load(yaml),
  );
  const size = (body) => `${(body.length / 1e6).toFixed(1)} MB`;
  return [
    { work: `Derive a removal from 500 resources, ${size(json)} of JSON`, ours: fromJson, target: 100 },
    {
      work: "The same from 2,000 resources, against 4 times the above",
      ours: fromLargeJson,
      reference: 4 * fromJson,
    },
    { work: `Parse 500 resources, ${size(yaml)} of YAML, against js-yaml`, ours: parsed, reference: loaded },
    {
      work: "Derive a removal from that YAML, against js-yaml's load alone",
      ours: fromYaml,
      reference: loaded,
      target: 1.5 * loaded,
    },
  ];
}
