"""Seeded generators of labelled records. Every value is made up from syllables and common names."""

import random
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import accumulate

import pyarrow as pa

Row = dict[str, str | None]


@dataclass(frozen=True)
class Language:
    given: str
    family: str
    syllables: str
    street: str = "{number} {name} {kind}"
    street_kinds: str = "Street Road Avenue Lane"
    date_format: str = "%Y-%m-%d"
    full_name: str = "{first} {last}"
    word_syllables: tuple[int, ...] = (2, 3, 3)


ENGLISH = Language(
    "James Mary John Sarah Robert Linda Michael Emma David Susan Daniel Olivia Thomas Karen Paul Laura",
    "Smith Johnson Brown Taylor Wilson Davies Evans Walker Wright Clark",
    "al an ber by car den don el er ford gar ham in kel ley lin mar mor nor ol per ris ro "
    "sel son ta ton vin wes wood",
)
GERMAN = Language(
    "Jürgen Ursula Stefan Monika Jörg Petra Andreas Sabine Lukas Käthe",
    "Müller Schmidt Schneider Fischer Weber Schäfer Groß Köhler",
    "bach berg brand dorf eck feld gär hau hein hof kel kö lin mann mey ner rich ro "
    "schu sen stein ter wal wig zim",
    "{name}{kind} {number}",
    "straße weg allee platz",
    "%d.%m.%Y",
)
RUSSIAN = Language(
    "Александр Елена Сергей Ольга Дмитрий Анна Андрей Мария",
    "Иванов Смирнов Кузнецов Попов Соколов",
    "ба бо ва ви го да ев же за ин ка ко ла ли ма ми но ов па ро са се ти ту фе ча ша",
    "{kind} {name}, {number}",
    "улица проспект переулок",
    "%d.%m.%Y",
)
CHINESE = Language(
    "伟 芳 娜 敏 静 强 磊 洋",
    "王 李 张 刘 陈 杨 黄 赵 吴 周",
    " ".join("明华建文平志海玉秀英丽军国春金小红永德林晓云宇杰婷雪俊浩欣怡博思佳子嘉瑞天梦新庆东光成荣"),
    "{name}{kind}{number}号",
    "路 街",
    "%Y年%m月%d日",
    "{last}{first}",
    (2,),
)

PEOPLE = ("first_name", "last_name", "dob", "gender", "address", "city", "postcode", "email", "phone")
_SHORT_FORMS = {
    "Street": "St",
    "Road": "Rd.",
    "Avenue": "Ave",
    "straße": "str.",
    "Limited": "Ltd",
    " and ": " & ",
}
_TRADES = "Consulting,Logistics,Bakery,Motors,Dental Care,Holdings,Software,Plumbing and Heating,Foods,Print"


@dataclass(frozen=True)
class Recipe:
    rows: int = 5_000
    columns: tuple[str, ...] = PEOPLE
    headers: tuple[str, ...] = ()  # what the columns are called, if not by their own names
    language: Language = ENGLISH
    duplicated: float = 0.4  # the share of entities with more than one record
    most_copies: int = 3
    housemates: float = 0.1  # the chance that a person joins the previous one's household
    noise: float = 0.12  # the chance of an error in each value of a copy
    moved: float = 0.08
    communities: int = 1  # each has names and cities of its own, so that these go together
    seed: int = 1


class _World:
    """Skewed pools of names and places, in which a postcode implies its city."""

    def __init__(self, recipe: Recipe) -> None:
        self.random, self.language = random.Random(recipe.seed), recipe.language
        self.communities, self.community = recipe.communities, 0
        self.given = self._pool(self.language.given.split(), 1_500)
        self.family = self._pool(self.language.family.split(), 0 if self.language is CHINESE else 20_000)
        self.street, self.city = self._pool([], 3_000), self._pool([], 300)
        self.employer = self._pool([], 200)

    def word(self) -> str:
        count = self.random.choice(self.language.word_syllables)
        return "".join(self.random.choices(self.language.syllables.split(), k=count)).capitalize()

    def _pool(self, common: list[str], invented: int) -> Callable[[], str]:
        words = common + [self.word() for _ in range(invented)]
        shares = [words[start :: self.communities] for start in range(self.communities)]
        weights = [list(accumulate(1 / (rank + 8) for rank in range(len(share)))) for share in shares]
        return lambda: self.random.choices(shares[self.community], cum_weights=weights[self.community])[0]

    def home(self) -> Row:
        city, kind = self.city(), self.random.choice(self.language.street_kinds.split())
        number = int(self.random.expovariate(1 / 40)) + 1
        district = 1_000 + int.from_bytes(city.encode()) % 8_999
        return {
            "address": self.language.street.format(number=number, name=self.street(), kind=kind),
            "city": city,
            "postcode": f"{district}{self.random.randrange(10)}",
            "phone": f"0{self.random.randrange(200, 999)} {self.random.randrange(10**6, 10**7)}",
        }

    def entity(self, housemate: Row | None) -> Row:
        self.community = self.random.randrange(self.communities)
        first, last, employer = self.given(), self.family(), self.employer()
        born = date(1940, 1, 1) + timedelta(self.random.randrange(24_000))
        row = self.home()
        if housemate:
            last = housemate["last_name"] if self.random.random() < 0.85 else last
            shared = ["address", "city", "postcode"] + ["phone"] * (self.random.random() < 0.5)
            row |= {name: housemate[name] for name in shared}
        domain = self.random.choice(["mail", "post", "inbox"])
        mailbox = self.random.choice([f"{first}.{last}", f"{first[0]}{last}", self.word()]).lower()
        email = unicodedata.normalize("NFKC", f"{mailbox}{self.random.randrange(1000)}@{domain}.example")
        brand = self.random.choice([self.word(), self.family(), f"{self.word()} {self.word()}"])
        trade, form = self.random.choice(_TRADES.split(",")), self.random.choice(["Limited", "Inc.", "LLC"])
        return row | {
            "first_name": first,
            "last_name": last,
            "dob": born.strftime(self.language.date_format),
            **{"year": str(born.year), "month": str(born.month), "day": str(born.day)},
            "employer": employer,
            "work_phone": f"020 {int.from_bytes(employer.encode()) % 9_999_991:07}",
            "gender": "FM"[sum(first.encode()) % 2],
            "email": housemate["email"] if housemate and self.random.random() < 0.15 else email,
            "company": f"{brand} {trade} {form}",
            "industry": trade,
            "website": f"www.{brand.lower().replace(' ', '')}{trade[:4].lower()}.example",
        }

    def copy(self, entity: Row, recipe: Recipe) -> Row:
        row = entity | (self.home() if self.random.random() < recipe.moved else {})
        if self.random.random() < recipe.noise / 4:
            row["first_name"], row["last_name"] = row["last_name"], row["first_name"]
        if self.random.random() < recipe.noise:
            row["email"] = f"{self.word().lower()}{self.random.randrange(1000)}@work.example"
        return {
            name: self._damage(v) if self.random.random() < recipe.noise * 2 else v for name, v in row.items()
        }

    def transaction(self) -> Row:
        """Columns that describe the record and say nothing of the entity."""
        store = self.random.randrange(30)
        return {
            "store": f"S{store}",
            "store_city": f"Town {store // 2}",
            "cashier": f"{store}-{self.random.randrange(4)}",
            "order_date": str(date(2024, 1, 1) + timedelta(self.random.randrange(365))),
            "order_id": f"A{self.random.randrange(10**7):07}",
            "amount": f"{self.random.expovariate(1 / 50):.2f}",
            "channel": self.random.choice(["web", "shop", "app"]),
        }

    def _damage(self, value: str) -> str | None:
        """Half of the time a typing error; otherwise a blank or another way of writing the value."""
        at, luck = self.random.randrange(len(value)), self.random.random()
        if luck < 0.25:
            return None
        if luck < 0.5:
            for long, short in _SHORT_FORMS.items():
                value = value.replace(long, short)
            return value.upper()
        if luck < 0.7:
            return value[:at] + self.random.choice(value) + value[at + 1 :]
        if luck < 0.85:
            return value[:at] + value[at + 1 :] or None
        return value[:at] + value[at : at + 2][::-1] + value[at + 2 :]


def generate(recipe: Recipe) -> pa.Table:
    """Shuffled records with a `record_id` and their `true_entity`."""
    world, rows, entity = _World(recipe), [], None
    while len(rows) < recipe.rows:
        entity = world.entity(entity if world.random.random() < recipe.housemates else None)
        copies = world.random.randint(1, recipe.most_copies) * (world.random.random() < recipe.duplicated)
        label = str(len(rows))
        for row in [entity, *(world.copy(entity, recipe) for _ in range(copies))]:
            name = recipe.language.full_name.format(
                first=row["first_name"] or "", last=row["last_name"] or ""
            )
            row = row | {"name": name.strip()} | world.transaction()
            rows.append((label, *(row[column] for column in recipe.columns)))
    rows = rows[: recipe.rows]
    world.random.shuffle(rows)
    columns = [[str(number) for number in range(len(rows))], *zip(*rows, strict=True)]
    names = ["record_id", "true_entity", *(recipe.headers or recipe.columns)]
    return pa.table([pa.array(column, pa.string()) for column in columns], names)


_BASE = Recipe()
_POSTAL = ("first_name", "last_name", "dob", "address", "postcode", "city")
_ORDER = ("store", "store_city", "cashier", "order_date", "order_id", "amount", "channel")
RECIPES = {
    "people": _BASE,
    "500_rows": replace(_BASE, rows=500),
    "tenth_duplicated": replace(_BASE, duplicated=0.1, most_copies=1),
    "nearly_all_duplicated": replace(_BASE, duplicated=0.98, most_copies=12),
    "noisy": replace(_BASE, noise=0.3, moved=0.25),
    "no_duplicates": replace(_BASE, duplicated=0),
    "households": replace(_BASE, housemates=0.6),
    "households_no_duplicates": replace(_BASE, housemates=0.6, duplicated=0),
    "households_without_dob": replace(_BASE, housemates=0.6, columns=("name", "address", "postcode", "city")),
    "households_without_first_name": replace(_BASE, housemates=0.6, columns=_POSTAL[1:]),
    "name_dob": replace(_BASE, columns=("name", "dob")),
    "name_email": replace(_BASE, columns=("name", "email")),
    "name_city": replace(_BASE, columns=("first_name", "last_name", "city")),
    "name_city_no_duplicates": replace(_BASE, columns=("first_name", "last_name", "city"), duplicated=0),
    "communities_no_duplicates": replace(
        _BASE, columns=("first_name", "last_name", "city"), communities=12, duplicated=0
    ),
    "date_in_parts": Recipe(
        columns=("first_name", "last_name", "year", "month", "day"),
        headers=("fname_1", "lname_1", "a", "b", "c"),
        language=GERMAN,
        duplicated=0.1,
        most_copies=1,
    ),
    "colleagues": replace(_BASE, columns=("name", "employer", "work_phone", "email")),
    "orders": replace(_BASE, columns=("name", "email", "postcode", *_ORDER)),
    "unnamed_columns": replace(_BASE, headers=tuple(f"c{number}" for number in range(len(PEOPLE)))),
    "german": Recipe(
        columns=_POSTAL, headers=("Vorname", "Name", "Geburtsdatum", "Straße", "PLZ", "Ort"), language=GERMAN
    ),
    "russian": Recipe(
        columns=_POSTAL,
        headers=("Имя", "Фамилия", "Дата рождения", "Адрес", "Индекс", "Город"),
        language=RUSSIAN,
    ),
    "chinese": Recipe(
        columns=("name", "dob", "address", "city", "phone"),
        headers=("姓名", "出生日期", "地址", "城市", "电话"),
        language=CHINESE,
    ),
    "businesses": Recipe(
        columns=("company", "address", "city", "postcode", "phone", "industry", "website"),
        headers=("name", "address", "city", "zip", "phone", "industry", "website"),
        housemates=0.2,
    ),
    "businesses_no_duplicates": Recipe(columns=("company", "address", "phone", "website"), duplicated=0),
    "company_name_only": Recipe(columns=("company",)),
    "businesses_few_columns": Recipe(columns=("company", "address", "city"), housemates=0.2),
}
