"""Everyone in a stream's view: which face is whose, who is the user, and who is answered for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gazeline.faces.face import Face
from gazeline.tracking.person import Person

_REACH_CM = 20.0
"""A face further than this from where someone is expected is someone else."""

_ABSENCE_CM = 5.0
"""Someone out of sight counts as this much further, so their place takes no face that passes it."""

_BACKGROUND_CM, _FAR_SMALLER = 80.0, 2.0
_ALIVE_CM = 3.0  # a poster's place wavers by less
_SUCCESSION_MS = 5000
"""Someone who was beside the user takes over once the user has been gone for this long."""

_SEAT_KEPT_MS, _SETTLED_MS = 30_000, 10_000
"""A former user can take their seat back for the first time, or from a successor at any time if
they had stayed for the second."""

_MOST_UNLISTED = 6


@dataclass(frozen=True, slots=True)
class Tracks:
    """The user, if there has been one, and then the others in the order in which they came.

    Attributes:
        ids: how many have been given out.
    """

    people: tuple[Person, ...] = ()
    ids: int = 0

    @property
    def user(self) -> Person | None:
        """They stay the user while they are away, until someone else may be."""
        return self.people[0] if self.people and self.people[0].role == "user" else None

    @property
    def user_may_change(self) -> bool:
        """Whether a face that has yet to be found could take over from a user who is in view."""
        return any(
            person.role == "former_user" or (person.role == "user" and _in_background(person))
            for person in self.people
        )

    def places(self, t_ms: float) -> list[Face]:
        """Where to look for the people in the next frame."""
        here = (person for person in self.people if not person.is_gone(t_ms))
        return [person.expected(t_ms) if person.missed else person.face for person in here]

    def listed(self, t_ms: float, max_faces: int) -> list[Person]:
        """Those who hold a place in the answer, seen or not. A single place is the user's."""
        if max_faces == 1:
            return [self.user] if self.user else []
        return [person for person in self.people if not person.is_gone(t_ms)][:max_faces]

    def updated(self, faces: Sequence[Face], t_ms: float, max_faces: int) -> "Tracks":
        """The tracks after a frame with these faces, of which new ones come largest first."""
        people = _with_roles(_matched(self.people, faces, t_ms), t_ms)
        listed, ids, kept = Tracks(tuple(people)).listed(t_ms, max_faces), self.ids, []
        for person in people:
            if any(person is each for each in listed):
                ids += not (person.id or person.missed)
                kept.append(person if person.id or person.missed else replace(person, id=ids))
            elif _is_worth_keeping(person, people[0], t_ms):
                kept.append(person)
        return Tracks(tuple(kept[: max_faces + _MOST_UNLISTED]), ids)

    def given(self, face: Face, t_ms: float) -> "Tracks":
        """The tracks of the one person whom the caller points out."""
        if self.user and not self.user.is_gone(t_ms):
            return Tracks((self.user.seen(t_ms, face),), self.ids)
        return Tracks(ids=self.ids).updated([face], t_ms, 1)

    def tracked_ids(self, t_ms: float) -> frozenset[int]:
        """Of those who are in view, or who would keep their id if they were seen again now."""
        return frozenset(each.id for each in self.people if each.id and not each.is_gone(t_ms))

    def with_people(self, people: Sequence[Person]) -> "Tracks":
        """The tracks with these people in place of those who have their ids."""
        by_id = {person.id: person for person in people}
        return Tracks(tuple(by_id.get(each.id, each) for each in self.people), self.ids)

    def with_user_confirmed(self) -> "Tracks":
        """The tracks once the caller has given a calibration, which is for whoever is the user."""
        if not (self.user and self.user.is_successor):
            return self
        return Tracks((replace(self.user, is_successor=False), *self.people[1:]), self.ids)

    def with_bystanders(self, faces: Sequence[Face], t_ms: float) -> "Tracks":
        """The tracks with these faces, which were beside the user, unless they are known."""
        new = [
            replace(Person.arriving(t_ms, face, "bystander"), missed=1)
            for face in faces
            if all(person.cm_from([face], t_ms)[0] > _REACH_CM / 2 for person in self.people[1:])
        ]
        return Tracks((*self.people, *new), self.ids)


def _matched(people: Sequence[Person], faces: Sequence[Face], t_ms: float) -> list[Person]:
    """The same people, each with the nearest face or a miss, and a stranger for each face left."""
    face_of: dict[int, int] = {}
    pairs = [
        (apart_cm + _ABSENCE_CM * bool(person.missed), who, which)
        for who, person in enumerate(people)
        for which, apart_cm in enumerate(person.cm_from(faces, t_ms))
        if apart_cm <= _REACH_CM
    ]
    for _, who, which in sorted(pairs):
        if who not in face_of and which not in face_of.values():
            face_of[who] = which
    nearby = Counter(which for _, who, which in pairs if not people[who].is_gone(t_ms))
    known = [
        person.seen(t_ms, faces[face_of[who]], crowded=nearby[face_of[who]] > 1)
        if who in face_of
        else replace(person, missed=person.missed + 1)
        for who, person in enumerate(people)
    ]
    new = (face for which, face in enumerate(faces) if which not in face_of.values())
    return [*known, *(Person.arriving(t_ms, face) for face in new)]


def _with_roles(people: list[Person], t_ms: float) -> list[Person]:
    """The same people, with the user first, and those beside them marked."""
    user = people[0] if people and people[0].role == "user" else None
    if heir := next((each for each in people if _takes_over(each, user, t_ms)), None):
        succeeds = heir.role == "bystander" and user is not None and not _is_far_smaller(user, heir)
        new_user = replace(heir, role="user", is_successor=succeeds or heir.is_successor)
        people = [new_user, *(each for each in people if each is not heir)]
        if user:
            may_return = user.missed and not _is_far_smaller(user, heir)
            people[1] = replace(user, role="former_user" if may_return else "bystander")
    if people and not people[0].missed:
        people[1:] = (
            each if each.missed else replace(each, role="bystander") for each in people[1:]
        )
    return people


def _takes_over(person: Person, user: Person | None, t_ms: float) -> bool:
    if person.missed or person is user:
        return False
    if user is None or person.role == "former_user" or _is_far_smaller(user, person):
        return True
    is_poster = _is_far_smaller(person, user) and person.travelled_cm < _ALIVE_CM
    waited_ms = t_ms - max(user.seen_ms, person.arrived_ms)
    has_waited = person.role == "stranger" or waited_ms >= _SUCCESSION_MS
    return user.is_gone(t_ms) and has_waited and not is_poster


def _in_background(person: Person) -> bool:
    return person.nearest_cm > _BACKGROUND_CM


def _is_far_smaller(person: Person, other: Person) -> bool:
    """By the nearest that they have been, so that a user who walks away does not give way."""
    return _in_background(person) and person.nearest_cm > _FAR_SMALLER * other.face.distance_cm


def _is_worth_keeping(person: Person, user: Person, t_ms: float) -> bool:
    """Whether someone who is in no answer could matter to who the user is."""
    if person is user:
        return True
    if person.role == "former_user":
        had_settled = person.seen_ms - person.arrived_ms >= _SETTLED_MS
        return abs(t_ms - person.seen_ms) < _SEAT_KEPT_MS or (had_settled and user.is_successor)
    # One who has walked out is forgotten, since the user may come in by the same way.
    stays_put = person.role == "bystander" and person.travelled_cm < _REACH_CM
    return user.missed > 0 and (stays_put or not person.is_gone(t_ms))
