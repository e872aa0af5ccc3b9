// Asks a template what refers to what, and what it would be without one resource. Nothing is called.
import {
  CO_REMOVABLE_RESOURCE_TYPES,
  deriveRemovalTemplate,
  findDeadReferencesFromTargets,
  findResourcesPresent,
  findTargetReferrers,
  listReferences,
  parseTemplate,
} from "stackwright";

const text = `
Resources:
  Login: { Type: AWS::SecretsManager::Secret }
  Db: { Type: AWS::RDS::DBInstance }
  Attachment:
    Type: AWS::SecretsManager::SecretTargetAttachment
    Properties: { SecretId: !Ref Login, TargetId: !Ref Db, TargetType: AWS::RDS::DBInstance }
Outputs:
  Host: { Value: !GetAtt Db.Endpoint.Address, Export: { Name: shop-host } }
`;

for (const { from, kind, to } of listReferences(parseTemplate(text))) console.log(from, kind, to);
console.log("referrers:", findTargetReferrers(text, ["Db"], "shop"));
console.log("dead:", findDeadReferencesFromTargets(text, ["Attachment"], ["Db"], "shop"));

const { removalTemplateBody, coRemoved, strippedExports } = deriveRemovalTemplate(text, ["Db"], "shop");
console.log("types that go along:", CO_REMOVABLE_RESOURCE_TYPES);
console.log("goes along:", coRemoved[0].logicalId, strippedExports[0].exportName);
console.log("left:", findResourcesPresent(removalTemplateBody, ["Login", "Db", "Attachment"], "shop"));
