export const GOOD = "shop/web:1";
export const BAD = "shop/web:2";
export const BREAKER = { DeploymentCircuitBreaker: { Enable: true, Rollback: true } };

/** One Fargate service that logs to CloudWatch. `configuration` is its DeploymentConfiguration. */
export function serviceTemplate(Image, configuration = {}, serviceProperties = {}) {
  const Options = { "awslogs-group": { Ref: "Logs" }, "awslogs-stream-prefix": "ecs" };
  return {
    Resources: {
      Cluster: { Type: "AWS::ECS::Cluster" },
      Logs: { Type: "AWS::Logs::LogGroup" },
      Task: {
        Type: "AWS::ECS::TaskDefinition",
        Properties: {
          Family: "web",
          ContainerDefinitions: [{ Name: "app", Image, LogConfiguration: { LogDriver: "awslogs", Options } }],
        },
      },
      Service: {
        Type: "AWS::ECS::Service",
        Properties: {
          Cluster: { Ref: "Cluster" },
          TaskDefinition: { Ref: "Task" },
          LaunchType: "FARGATE",
          DesiredCount: 2,
          DeploymentConfiguration: configuration,
          ...serviceProperties,
        },
      },
    },
  };
}
