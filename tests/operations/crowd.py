"""Raters who answer as fast as they can, and send an answer again until the server has it."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.bots import Bot
from tests.installation import client, wait_until

MAX_SECONDS = 400


class Crowd:
    """Each answer's comment is its claim's token, so an export shows which ones were stored."""

    def __init__(self, links, urls, pause=0.0):
        self.bots = [Bot(link, client(urls[number % len(urls)])).start() for number, link in enumerate(links)]
        self.pause, self.acknowledged, self.failures, self.stopping = pause, [], [], False

    def __enter__(self):
        self.deadline = time.monotonic() + MAX_SECONDS
        self.pool = ThreadPoolExecutor(len(self.bots))
        self.futures = [self.pool.submit(self._rate, bot) for bot in self.bots]
        return self

    def __exit__(self, *_):
        self.stopping = True
        self.pool.shutdown()
        for bot, future in zip(self.bots, self.futures, strict=True):
            bot.http.close()
            future.result()

    def _rate(self, bot):
        token = bot.screen.token
        while token and not self.stopping and time.monotonic() < self.deadline:
            bot.received.clear()
            try:
                screen = bot.answer(token, choice="A", comment=f"claim {token}")
                failure = screen.status != 200 and screen
            except httpx.TransportError as error:
                failure = error
            if failure:
                self.failures.append(failure)
                time.sleep(0.1)
                continue
            assert not screen.find(r'role="alert"[^>]*>(.*?)<'), screen.text
            self.acknowledged.append(f"claim {token}")
            token = screen.token
            time.sleep(self.pause)

    def wait_for_more(self, count):
        wanted = len(self.acknowledged) + count
        wait_until(lambda: len(self.acknowledged) >= wanted)

    def wait_until_done(self):
        wait_until(lambda: all(future.done() for future in self.futures), MAX_SECONDS)

    def check(self, judgments, cap=2):
        """No acknowledged judgment is lost, none is doubled, and no item is over the cap."""
        comments = Counter(row["comment"] for row in judgments)
        assert self.acknowledged and set(self.acknowledged) <= set(comments)
        assert max(comments.values()) == 1
        assert len({(row["rater"], row["item"]) for row in judgments}) == len(judgments)
        assert max(Counter(row["item"] for row in judgments).values()) <= cap
