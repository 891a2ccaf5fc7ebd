"""BabyAI-Text: grid worlds told in sentences. The first five are the paper's.

Registering the levels does not import minigrid.
"""

import gymnasium

PAPER_TASKS = ("GoToLocal", "PickupDist", "PickupLocal", "UnlockLocal", "FindObj")

MINIGRID_LEVELS = tuple(
    """
    GoToRedBallGrey GoToRedBall GoToRedBallNoDists GoToObj GoToObjS4 GoToObjS6 GoToLocal GoToLocalS5N2 GoToLocalS6N2
    GoToLocalS6N3 GoToLocalS6N4 GoToLocalS7N4 GoToLocalS7N5 GoToLocalS8N2 GoToLocalS8N3 GoToLocalS8N4 GoToLocalS8N5
    GoToLocalS8N6 GoToLocalS8N7 GoTo GoToOpen GoToObjMaze GoToObjMazeOpen GoToObjMazeS4R2 GoToObjMazeS4 GoToObjMazeS5
    GoToObjMazeS6 GoToObjMazeS7 GoToImpUnlock GoToSeq GoToSeqS5R2 GoToRedBlueBall GoToDoor GoToObjDoor Open
    OpenRedDoor OpenDoor OpenDoorDebug OpenDoorColor OpenDoorLoc OpenTwoDoors OpenRedBlueDoors OpenRedBlueDoorsDebug
    OpenDoorsOrderN2 OpenDoorsOrderN4 OpenDoorsOrderN2Debug OpenDoorsOrderN4Debug Pickup UnblockPickup PickupLoc
    PickupDist PickupDistDebug PickupAbove PutNextLocal PutNextLocalS5N3 PutNextLocalS6N4 PutNextS4N1 PutNextS5N2
    PutNextS5N1 PutNextS6N3 PutNextS7N4 PutNextS5N2Carrying PutNextS6N3Carrying PutNextS7N4Carrying Unlock UnlockLocal
    UnlockLocalDist KeyInBox UnlockPickup UnlockPickupDist BlockedUnlockPickup UnlockToUnlock ActionObjDoor FindObjS5
    FindObjS6 FindObjS7 KeyCorridor KeyCorridorS3R1 KeyCorridorS3R2 KeyCorridorS3R3 KeyCorridorS4R3 KeyCorridorS5R3
    KeyCorridorS6R3 OneRoomS8 OneRoomS12 OneRoomS16 OneRoomS20 MoveTwoAcrossS5N2 MoveTwoAcrossS8N9 Synth SynthS5R2
    SynthLoc SynthSeq MiniBossLevel BossLevel BossLevelNoUnlock
    """.split()  # noqa: SIM905
)

LEVELS = tuple(dict.fromkeys((*PAPER_TASKS, "MixedTrainLocal", *MINIGRID_LEVELS)))

PLAIN_GAMES = tuple(
    f"MiniGrid-{name}"
    for name in """
    Empty-5x5 Empty-Random-6x6 Empty-8x8 Empty-16x16 FourRooms DoorKey-5x5 DoorKey-6x6 DoorKey-8x8 DoorKey-16x16
    MultiRoom-N2-S4 MultiRoom-N4-S5 MultiRoom-N6 LavaGapS5 LavaGapS6 LavaGapS7 DistShift1 DistShift2 LavaCrossingS9N1
    LavaCrossingS9N2 LavaCrossingS9N3 LavaCrossingS11N5 SimpleCrossingS9N1 SimpleCrossingS9N2 SimpleCrossingS9N3
    SimpleCrossingS11N5 Dynamic-Obstacles-5x5 Dynamic-Obstacles-6x6 Dynamic-Obstacles-Random-6x6 Dynamic-Obstacles-8x8
    Dynamic-Obstacles-16x16 MemoryS7 MemoryS9 MemoryS11 MemoryS13 MemoryS13Random MemoryS17Random Fetch-5x5-N2
    Fetch-8x8-N3 GoToDoor-5x5 GoToDoor-8x8 GoToObject-6x6-N2 GoToObject-8x8-N2 PutNear-6x6-N2 PutNear-8x8-N3
    RedBlueDoors-6x6 RedBlueDoors-8x8 Unlock UnlockPickup BlockedUnlockPickup LockedRoom KeyCorridorS3R3
    KeyCorridorS6R3 ObstructedMaze-1Dl ObstructedMaze-1Dlh ObstructedMaze-1Dlhb ObstructedMaze-2Dlhb ObstructedMaze-Full
    """.split()  # noqa: SIM905
)
"""MiniGrid's own games, each in its latest version, with its own mission and actions."""


def register() -> None:
    for name in (*LEVELS, *PLAIN_GAMES):
        gymnasium.register(f"aec/{name}-v0", "aec.envs.babyai.env:make_level", kwargs={"level": name})
