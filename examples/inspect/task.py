"""An Inspect task whose model works in a sandbox, and whose scorer looks at what it left there.

inspect eval examples/inspect/task.py --sandbox sandloop
"""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessage,
    ChatMessageTool,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import OutputLimitExceededError, SandboxUnavailableError, sandbox

COMMANDS = ["ls", "cat numbers", "sort -n numbers > sorted", "tail -n 1 sorted > largest", "ls"]
MODELS_DOING = (  # any other exception leaves the sample unscored
    FileNotFoundError,
    IsADirectoryError,
    PermissionError,
    UnicodeDecodeError,
    OutputLimitExceededError,
    SandboxUnavailableError,
)


def scripted(messages: list[ChatMessage], *_: object) -> ModelOutput:
    """Inspect's mock model calls this. It runs the commands in turn, so no API key is needed."""
    done = sum(isinstance(message, ChatMessageTool) for message in messages)
    output = (
        ModelOutput.for_tool_call("mockllm", "bash", {"command": COMMANDS[done]})
        if done < len(COMMANDS)
        else ModelOutput.from_content("mockllm", "Done.")
    )
    output.usage = ModelUsage()  # or the mock would download a tokenizer to count with
    return output


@scorer(metrics=[accuracy()])
def file_has_target() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        try:
            answer = (await sandbox().read_file("largest")).strip()
        except MODELS_DOING:
            answer = ""
        return Score(value=CORRECT if answer == target.text else INCORRECT, answer=answer)

    return score


@task
def largest_number(samples: int = 10) -> Task:
    return Task(
        dataset=[
            Sample(
                input="Write the largest number in the file `numbers` to the file `largest`.",
                target=str(100 + number),
                files={"numbers": f"7\n{100 + number}\n42\n"},
            )
            for number in range(samples)
        ],
        solver=[use_tools(bash(timeout=60)), generate()],
        scorer=file_has_target(),
        model=get_model("mockllm/model", custom_outputs=scripted),
        sandbox="sandloop",
    )
