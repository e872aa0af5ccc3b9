// What AWS's resource specification does not say, kept by hand. A test checks each name against the table.

/** Additions to the types that AWS marks as stateful, and exceptions to them. */
export const HOLDS_DATA: Record<string, boolean> = {
  // These hold only what is inside them, or what their cluster holds.
  "AWS::CloudFormation::Stack": false,
  "AWS::DocDB::DBInstance": false,
  "AWS::Neptune::DBInstance": false,

  "AWS::ACMPCA::CertificateAuthority": true,
  "AWS::APS::Workspace": true,
  "AWS::AmazonMQ::Broker": true,
  "AWS::Backup::LogicallyAirGappedBackupVault": true,
  "AWS::Cassandra::Keyspace": true,
  "AWS::Cassandra::Table": true,
  "AWS::CloudFront::KeyValueStore": true,
  "AWS::CloudTrail::EventDataStore": true,
  "AWS::CodeArtifact::Domain": true,
  "AWS::CodeArtifact::Repository": true,
  "AWS::CodeCommit::Repository": true,
  "AWS::Cognito::IdentityPool": true,
  "AWS::DSQL::Cluster": true,
  "AWS::DirectoryService::MicrosoftAD": true,
  "AWS::DirectoryService::SimpleAD": true,
  "AWS::DocDBElastic::Cluster": true,
  "AWS::ECR::PublicRepository": true,
  "AWS::ECR::Repository": true,
  "AWS::EKS::Cluster": true,
  "AWS::ElastiCache::ServerlessCache": true,
  "AWS::Events::Archive": true,
  "AWS::FSx::Volume": true,
  "AWS::HealthLake::FHIRDatastore": true,
  "AWS::KMS::ReplicaKey": true,
  "AWS::Kendra::Index": true,
  "AWS::KinesisVideo::Stream": true,
  "AWS::Lightsail::Bucket": true,
  "AWS::Lightsail::Database": true,
  "AWS::Lightsail::Disk": true,
  "AWS::MSK::Cluster": true,
  "AWS::MSK::ServerlessCluster": true,
  "AWS::MemoryDB::Cluster": true,
  "AWS::NeptuneGraph::Graph": true,
  "AWS::OpenSearchServerless::Collection": true,
  "AWS::RedshiftServerless::Namespace": true,
  "AWS::S3Express::DirectoryBucket": true,
  "AWS::S3Tables::Table": true,
  "AWS::S3Tables::TableBucket": true,
  "AWS::S3Vectors::Index": true,
  "AWS::S3Vectors::VectorBucket": true,
  "AWS::Serverless::SimpleTable": true,
  "AWS::Timestream::Database": true,
  "AWS::Timestream::InfluxDBCluster": true,
  "AWS::Timestream::InfluxDBInstance": true,
  "AWS::Timestream::Table": true,
};

/** Names that break the convention. An empty one marks a `Name` that need not be unique. */
export const NAME_PROPERTIES: Record<string, string> = {
  "AWS::EC2::SecurityGroup": "GroupName",
  "AWS::ElastiCache::CacheCluster": "ClusterName",
  "AWS::ElastiCache::ReplicationGroup": "ReplicationGroupId",
  "AWS::Route53::HostedZone": "",
};

/** The types that take `DeletionPolicy: Snapshot`, each with the property that restores from one. */
export const SNAPSHOT_PROPERTIES: Record<string, string> = {
  "AWS::DocDB::DBCluster": "SnapshotIdentifier",
  "AWS::EC2::Volume": "SnapshotId",
  "AWS::ElastiCache::CacheCluster": "SnapshotName",
  "AWS::ElastiCache::ReplicationGroup": "SnapshotName",
  "AWS::Neptune::DBCluster": "SnapshotIdentifier",
  "AWS::RDS::DBCluster": "SnapshotIdentifier",
  "AWS::RDS::DBInstance": "DBSnapshotIdentifier",
  "AWS::Redshift::Cluster": "SnapshotIdentifier",
};
