export type { Clock } from "./core/clock.ts";
export type { SimulatedResource, SimulatedSnapshot } from "./simulator/cloud-control/inspection.ts";
export type { ImageBehaviour, ResourceBehaviour, Scenario, ServiceBehaviour } from "./simulator/scenario.ts";
export {
  type Simulator,
  type SimulatorOptions,
  type SimulatorRequest,
  startSimulator,
} from "./simulator/simulator.ts";
