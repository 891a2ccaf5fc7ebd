"""Figures cited from "Agentic Episodic Control". They are shown beside ours, and never in place of one."""

FRAMES = 70_000

# Table 1: mean ± standard deviation over 3 seeds, in the order of the five tasks.
SEEN = {
    "DRRN": ("0.13 ± 0.02", "0.14 ± 0.02", "0.01 ± 0.02", "failed", "0.03 ± 0.06"),
    "EM-DRRN": ("0.24 ± 0.09", "0.15 ± 0.02", "0.04 ± 0.01", "failed", "0.03 ± 0.06"),
    "NECSA-DRRN": ("0.18 ± 0.02", "0.05 ± 0.03", "0.01 ± 0.01", "failed", "failed"),
    "GLAM": ("0.91 ± 0.08", "0.69 ± 0.03", "0.18 ± 0.04", "0.01 ± 0.01", "0.13 ± 0.06"),
    "AEC": ("0.84 ± 0.02", "0.75 ± 0.17", "0.45 ± 0.02", "0.95 ± 0.04", "0.23 ± 0.02"),
}
NEW = {
    "DRRN": ("0.08 ± 0.02", "0.11 ± 0.03", "failed", "failed", "failed"),
    "EM-DRRN": ("0.10 ± 0.07", "0.09 ± 0.09", "failed", "failed", "failed"),
    "NECSA-DRRN": ("0.19 ± 0.03", "0.02 ± 0.02", "0.02 ± 0.00", "failed", "failed"),
    "GLAM": ("0.85 ± 0.10", "0.61 ± 0.04", "0.16 ± 0.06", "0.01 ± 0.01", "0.12 ± 0.03"),
    "AEC": ("0.83 ± 0.02", "0.71 ± 0.12", "0.52 ± 0.06", "0.95 ± 0.02", "0.20 ± 0.03"),
}

# Section 4.2: the success that it names for a task, and the frames within which AEC and GLAM reach it.
THRESHOLDS = {"GoToLocal": 0.8, "PickupDist": 0.4, "UnlockLocal": 0.9, "FindObj": 0.2}
FRAMES_NEEDED = {
    "GLAM": ("50,000 (to 0.75)", "60,000", "not reached", "not reached"),
    "AEC": ("25,000", "10,000", "40,000", "70,000"),
}

# The points of AEC's curves that the paper states in numbers: section 4.2's, and Table 1's.
POINTS = {
    "GoToLocal": {25_000: 0.8, FRAMES: 0.84},
    "PickupDist": {10_000: 0.4, FRAMES: 0.75},
    "PickupLocal": {FRAMES: 0.45},
    "UnlockLocal": {40_000: 0.9, FRAMES: 0.95},
    "FindObj": {FRAMES: 0.23},
}

# Table 2, on GoToLocal and PickupLocal. The paper names no setting; its diagonal equals Table 1's for new objects.
TRANSFER = {"raw states": ("0.49", "0.30"), "GoToLocal": ("0.83", "0.39"), "PickupLocal": ("0.75", "0.52")}

# Tables 3 and 4, on GoToLocal, PickupLocal and FindObj.
BACKBONES = {
    "AEC with Qwen2.5-7B": ("0.79 ± 0.03", "0.43 ± 0.02", "0.13 ± 0.01"),
    "AEC with Qwen2.5-32B": ("0.84 ± 0.02", "0.45 ± 0.02", "0.23 ± 0.02"),
}
PROMPTING = {"ReAct": ("0.35", "0.19", "0.19"), "ToT": ("0.36", "0.25", "0.20"), "AEC": ("0.84", "0.45", "0.23")}

# Figure 3, for the augmenter's abstractions, by k.
NEIGHBOURS = {1: "over 0.95", 10: "over 0.92"}
