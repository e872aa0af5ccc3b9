import type { Service } from "./service.ts";
import { sts } from "./sts/sts.ts";

export const services: Service[] = [
  // One service a line.
  sts,
];
