"""How the Inspect task asks its model: for replies, or in a loop with tools. Only that task imports this."""

from anyio import to_thread
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import INCORRECT
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolDef

from failuremap.evaluating import agent_tool
from failuremap.evaluating.inspect_scorer import SUBMISSION, Judge

HOW_TO_USE_TOOLS = (
    "Give that reply as the `code` of a tool, and not as a message. Call `run_checks` to try it, as often as "
    "you need. Then call `submit`, once. Only what you submit is graded."
)
_CODE = {"code": "The whole repair, in the form that the task asks for. Earlier calls are not remembered."}


@solver
def with_feedback(judge: Judge, attempts: int = 1) -> Solver:
    """Ask until a reply passes, or cannot be graded, or is the last of the attempts."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state = await generate(state)
        for _ in range(attempts - 1):
            result = await judge(state, state.target)  # Inspect's own `score` has no scorer under --no-score
            transcript().info(
                {"value": str(result.value), "explanation": result.explanation}, source="graded"
            )
            if result.value != INCORRECT or state.completed:
                break
            reminder = state.metadata["how_to_reply"]
            state.messages.append(ChatMessageUser(content=f"{result.metadata['feedback']}\n\n{reminder}"))
            state = await generate(state)
        return state

    return solve


@solver
def with_tools(judge: Judge) -> Solver:
    """Let the model run the recorded checks until it submits, or meets one of Inspect's limits."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        async def run_checks(code: str) -> str:
            return str(await to_thread.run_sync(agent_tool.run_checks, judge.grader, state.sample_id, code))

        async def submit(code: str) -> str:
            if state.store.get(SUBMISSION) is not None:
                return "Only the first submission counts."
            state.store.set(SUBMISSION, code)
            return "Submitted."

        state.store.set(SUBMISSION, None)
        state.tools = [
            ToolDef(function, function.__name__, description, _CODE).as_tool()
            for function, description in (
                (run_checks, "Run a repair on the task's recorded checks, and see which of them fail."),
                (submit, "Submit a repair to be graded. This ends the task."),
            )
        ]
        while True:
            state = await generate(state, tool_calls="single")
            is_out_of_room = state.output.stop_reason == "model_length"
            if state.store.get(SUBMISSION) is not None or state.completed or is_out_of_room:
                return state
            if not state.output.message.tool_calls:
                state.messages.append(ChatMessageUser(content=HOW_TO_USE_TOOLS))

    return solve
