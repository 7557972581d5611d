/** Compares each snapshot with the replica's own past. It is the closest to the owner, and the smoothest. */
export interface HistoryCorrector {
  type: "history";
  window?: number;
  velocityThreshold?: number;
  smoothing?: number;
  restGrace?: number;
  syncKind?: boolean;
}

/** Extrapolates the snapshot to now, and steers the body there by its velocity. */
export interface ForecastCorrector {
  type: "forecast";
  /** The longest side of the body, from which the settings that depend on size are derived. */
  diameter?: number;
  syncKind?: boolean;
  maxExtrapolation?: number;
  gravityMode?: "auto" | "always" | "never";
  minDistance?: number;
  minAngle?: number;
  maxDistance?: number;
  maxAngle?: number;
  deadzoneMode?: "matchTarget" | "localPhysics";
  stallHeuristic?: "normalized" | "raw";
  similarityThreshold?: number;
  progressThreshold?: number;
  maxErrorTime?: number;
  sleepGrace?: number;
  correction?: "velocity" | "positionAndRotation" | "springAndDamper";
  linearMultiplier?: number;
  angularMultiplier?: number;
  maxCorrectionSpeed?: number;
  positionShare?: number;
  rotationShare?: number;
  spring?: number;
  damper?: number;
  impactAlignment?: number;
  impactSpeed?: number;
  impactPause?: number;
  impactWait?: number;
  impactRamp?: number;
}

/** Plays the owner's real path back on a kinematic body, a little late. */
export interface InterpolationCorrector {
  type: "interpolation";
  minDelay?: number;
  maxDelay?: number;
  jitterMargin?: number;
  maxExtrapolation?: number;
  smoothing?: number;
}

/** Pulls steadily toward the snapshot, as gg-web-engine does. Its settings are the end's `tuning`. */
export interface BlendCorrector {
  type: "blend";
}

type CorrectorSettings = HistoryCorrector | ForecastCorrector | InterpolationCorrector | BlendCorrector;

/**
 * How a replica is moved toward its owner's snapshots: a name, or an object with settings. Those are the crate's,
 * which its page on tuning explains, with times in milliseconds. The default is `"history"`.
 */
export type Corrector = CorrectorSettings["type"] | CorrectorSettings;

/** What a corrector did on one tick. */
export type Outcome = "none" | "blend" | "snap" | "sleep" | "coast";
