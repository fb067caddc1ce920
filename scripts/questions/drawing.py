"""Draws a random question: a subject, a range, a zone and filters."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from questions.simulation import CHANNELS, DOMAIN, PLACES, TAGS, ZONES, World


@dataclass
class Question:
    #: `None` for the team.
    link: Any
    zone: str
    #: As they are sent.
    bounds: dict[str, str] = field(default_factory=dict)
    #: In milliseconds. The end is left out.
    start: int = 0
    end: int = 2**62
    filters: dict[str, list[str]] = field(default_factory=dict)

    def path(self, world: World, route: str, **more: object) -> str:
        root, team = (f"/v1/urls/{self.link['id']}", {}) if self.link else ("/v1", {"team": world.team})
        return f"{root}/{route}?" + urlencode(team | {"tz": self.zone} | self.bounds | self.filters | more, doseq=True)


def filter_values(world: World) -> dict[str, list[str]]:
    return {
        "tag": [*TAGS, "unused"],
        "domain": [DOMAIN, world.links[1]["domain"]],
        "link": [link["id"] for link in world.links[:8]],
        "externalId": [f"person-{number}" for number in range(0, 12, 3)],
        "utmSource": ["s0", "s1", "s2"],
        "utmMedium": ["m0", "m1"],
        "utmCampaign": ["c1", "c2", "c3"],
        "country": sorted({country or "unknown" for country, _ in PLACES}),
        "city": sorted({city or "unknown" for _, city in PLACES}),
        "referrer": [host or "direct" for host in CHANNELS],
        "channel": sorted(set(CHANNELS.values())),
        "device": ["mobile", "desktop"],
        "browser": ["Chrome", "Safari", "Firefox"],
        "system": ["iOS", "Android", "Windows"],
        "source": ["qr", "link"],
        "route": ["main", "fallback", "rule 1", "variant 2"],
    }


def draw_question(world: World, draw: random.Random, most_filters: int = 3) -> Question:
    question = Question(draw.choice([None, None, None, world.links[0], world.links[2]]), draw.choice(ZONES))
    days = sorted(draw.choice(world.days) + timedelta(days=draw.randrange(-1, 2)) for _ in range(2))
    as_dates = draw.random() < 0.6
    if as_dates:
        moments = [datetime.combine(days[0], time(), ZoneInfo(question.zone))]
        moments.append(datetime.combine(days[1] + timedelta(days=1), time(), ZoneInfo(question.zone)))
    else:
        within_day = [timedelta(milliseconds=draw.randrange(86_400_000)) for _ in days]
        moments = sorted(datetime.combine(day, time(), UTC) + more for day, more in zip(days, within_day, strict=True))
    for name, attribute, day, moment in zip(["from", "to"], ["start", "end"], days, moments, strict=True):
        if draw.random() < 0.8:
            question.bounds[name] = day.isoformat() if as_dates else moment.isoformat()
            setattr(question, attribute, round(moment.timestamp() * 1_000))
    values = filter_values(world)
    if question.link:
        del values["domain"]
    for name in draw.sample(sorted(values), draw.randrange(most_filters + 1)):
        question.filters[name] = draw.sample(values[name], draw.randrange(1, 3))
    return question
