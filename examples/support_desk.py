"""A support desk with tools. The right answer depends on what a look-up reveals. Run this file to learn it."""

import gymnasium

import aec

CUSTOMERS = ["Amara", "Bjorn", "Chen", "Dalia", "Emeka", "Farid", "Greta", "Hana"]
POLICY = {"arrived broken": "replace", "was lost in transit": "refund", "is on its way": "reassure"}


class SupportDesk(gymnasium.Env):
    observation_space = gymnasium.spaces.Dict(mission=gymnasium.spaces.Text(200), text=gymnasium.spaces.Text(200))
    action_space = gymnasium.spaces.Text(80)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        numbers = self.np_random.choice(range(1000, 10000), size=3, replace=False)
        self.orders = {f"order {number}": self.np_random.choice(list(POLICY)) for number in numbers}
        self.order, self.steps = f"order {numbers[0]}", 0
        self.mission = f"{self.np_random.choice(CUSTOMERS)} is asking about {self.order}."
        self.actions = sorted(f"{tool} {order}" for tool in ["track", *POLICY.values()] for order in self.orders)
        return {"mission": self.mission, "text": ""}, {"actions": self.actions}

    def step(self, action):
        tool, order = action.split(" ", 1)
        self.steps += 1
        closed = tool != "track"
        solved = action == f"{POLICY[self.orders[self.order]]} {self.order}"
        text = "The ticket is closed." if closed else f"The carrier says that {order} {self.orders[order]}."
        info = {"actions": self.actions, "success": solved}
        return {"mission": self.mission, "text": text}, float(solved), closed, self.steps >= 6, info


gymnasium.register("SupportDesk-v0", SupportDesk)

if __name__ == "__main__":
    with aec.Agent() as agent:
        print(f"Before: {aec.evaluate(agent, SupportDesk, episodes=100).success:.2f}")
        agent.learn(SupportDesk, frames=1500)
        print(f"After:  {aec.evaluate(agent, SupportDesk, episodes=100).success:.2f}")
