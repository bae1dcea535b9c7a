"""The two-role loop that every peer runs, and the arguments that the benchmark gives it."""

import argparse
import json
import os

MODEL = "simulator"
MAX_MESSAGES = 20
BASE_URL = os.environ["OPENAI_BASE_URL"]

INSTRUCTIONS = """You are the person below, talking to an AI assistant. Write your next message in your own voice.
Answer with JSON: {"message": your message, "done": true if it ends the conversation}.

"""

parser = argparse.ArgumentParser()
parser.add_argument("--openings", required=True, help="JSON Lines with prompt_id, prompt and profile")
parser.add_argument("--count", type=int, required=True)
parser.add_argument("--out", required=True)
parser.add_argument("--concurrency", type=int, help="left out for the tool's defaults")
parser.add_argument("--tokens-per-minute", type=int)
args = parser.parse_args()


def opening(prompt):
    return [{"role": "user", "content": prompt}]


def next_request(messages, profile):
    if messages[-1]["role"] == "user":
        return list(messages)
    request = [{"role": "user", "content": INSTRUCTIONS + profile}]
    for message in messages:
        if message["role"] == "user":
            request.append({"role": "assistant", "content": json.dumps({"message": message["content"], "done": False})})
        else:
            request.append({"role": "user", "content": f"The assistant said:\n{message['content']}\nAnswer in JSON."})
    return request


def add_reply(messages, text):
    """Appends the turn, and returns whether the conversation is over."""
    if messages[-1]["role"] == "user":
        messages.append({"role": "assistant", "content": text})
        return len(messages) >= MAX_MESSAGES
    reply = json.loads(text)
    messages.append({"role": "user", "content": reply["message"]})
    return reply["done"] or len(messages) >= MAX_MESSAGES
