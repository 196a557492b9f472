"""Words that give a column's role away, in its name or among its values.

Patterns are matched against a name in lower case without accents, its words parted by single spaces.
"""

from idr_spark.config.modeling import Role

BIRTH = r"birth|\bdob\b|\bborn\b|bday|geb|naiss|nacim|nasc|urodz|fodsel|рожд|生年|出生|生日"
SEX = r"gender|\bsex[eo]?\b|geschlecht|genero|\bпол\b|性别|性別"
YEAR = r"year|\byob\b|\by{2,4}\b|\byr\b|jahr|annee|\banno\b|\bano\b|jaar|\bгод\b"
MONTH = r"month|\bmm\b|monat|\bmois\b|\bmese?\b|maand|месяц"
DAY = r"\bday\b|\bdd\b|\btag\b|\bjour\b|\bdia\b|giorno|\bdag\b|\bдень\b"
UPDATED = r"updat|modif|chang|edited|last seen|geander|aktualis|actualiz|atualiz|\bmaj\b|обновл|измен|更新"
STAMPED = rf"{UPDATED}|creat|timestamp|\bts\b|\bat$|load|ingest|insert|erstellt|cread|создан"
KEY = r"id\b|\bkey\b|\bpk\b|\bref\b|\bno\b|nr\b|num|\bcode\b|index|\brow\b|номер|编号"
# Numbers that are issued to one person or business.
PERSONAL_ID = (
    r"\b(ssn|sin|nino|nhs|dni|nie|nif|cpf|cnpj|bsn|pesel|ein|tin|vat|abn|duns|siret|siren|lei|инн|снилс)\b"
    r"|soc(ial)? ?sec|passport|national ?id|tax ?(id|n)|(loyalty|member)(ship)? ?(id|n[our]|card)"
)

# The first pattern that matches decides, so the specific come before the general.
NAME_HINTS: list[tuple[str, Role]] = [
    (r"e ?mail|\bmail\b|correo|courriel|почта|メール|邮箱", "email"),
    (r"phone|\btel|mobil|\bcell|handy|movil|celular|\bfax\b|\bgsm\b|телефон|電話|电话|手机", "phone"),
    (r"zip|post ?(al|code|leit|n)|\b(plz|cep|cap|cp|pin ?code)\b|pocztow|индекс|郵便|邮编", "postcode"),
    (PERSONAL_ID, "id"),
    (r"\b(id|uuid|guid)$", "id"),
    (rf"{SEX}|title|salutation|anrede|suffix", "category"),
    (r"(user|file|host|domain|product|screen) ?name|login|\bip\b|\burl\b|website", "text"),
    (
        r"\bcity|town|suburb|\bstate\b|county|country|provin|region|district|locali|place|stadt|\b(wohn|geburts)?ort\b"
        r"|\bland\b|ville|\bpays\b|ciudad|cidade|citta|comune|municip|\bpais\b|plaats|miasto|город|城市|市区|都道",
        "place",
    ),
    (
        r"addr|adres|street|\bhouse ?n|stra(ss|at)|hausn|huisn|\b(rue|via|rua|calle)\b|direccion|domicil"
        r"|enderec|indirizzo|ulica|адрес|улица|住所|地址",
        "address",
    ),
    (
        r"compan|business|organi[sz]|\borg\b|employer|\bfirm|vendor|supplier|merchant|unternehm|entrepr|societ"
        r"|raison|razon|empresa|azienda|bedrijf|(legal|trading|account) name|компани|организац|会社|公司",
        "company",
    ),
    (r"full ?name|\band\b.*name|complet|фио|姓名|氏名", "full_name"),
    (
        r"(first|given|fore|middle|nick|christian) ?n(ame|m)|^(first|given)$|\bf ?name|vorname"
        r"|prenom|voornaam|fornamn|fornavn|primeiro|\bimie\b|\bимя\b|отчество|^名$",
        "first_name",
    ),
    (
        r"(last|sur|family|maiden) ?n(ame|m)|^(last|family)$|\b[ls] ?name|nachname|famil|apellido"
        r"|cognome|sobrenome|apelido|achternaam|efternamn|etternavn|nazwisko|фамилия|^姓$",
        "last_name",
    ),
    (
        r"(^|customer|client|contact|person|patient|member|display|cust|kunden) ?name"
        r"|^(nom|nome|nombres?|naam|namn|navn)\b|名前",
        "full_name",
    ),
]

# Words that are common in the names of businesses and absent from those of people.
TRADE = (
    r"&|\b(the|of|and|cafe|restaurante?|grill|bar|bistro|kitchen|hotel|shop|store|market|services?|group|bank"
    r"|cent(er|re)|school|academy|clinic|consulting|solutions|systems|holdings)\b|公司|会社"
)

GIVEN_NAMES = """
james john robert michael william david richard joseph thomas charles daniel matthew mark paul andrew george
peter jack harry oliver joshua samuel benjamin henry edward mary patricia jennifer linda elizabeth barbara
susan jessica sarah karen lisa emily emma olivia sophie chloe amelia hannah laura anna maria julia alice
charlotte hans klaus jurgen stefan andreas wolfgang lukas ursula monika petra sabine jean pierre michel
philippe nicolas marie nathalie isabelle camille jose juan antonio manuel francisco carlos luis javier
miguel pedro joao carmen ana lucia isabel giuseppe giovanni marco francesco luca giulia francesca jan piotr
lars erik mohammed muhammad ahmed ali fatima omar raj amit priya rahul александр сергеи дмитрии андреи
алексеи иван елена ольга анна мария
"""
FAMILY_NAMES = """
smith johnson williams brown jones miller davis wilson anderson taylor moore jackson white harris clark
walker thompson robinson wright evans green hall muller schmidt schneider fischer weber meyer wagner becker
bernard dubois durand petit moreau garcia rodriguez martinez hernandez lopez gonzalez perez sanchez
fernandez silva santos oliveira rossi russo ferrari bianchi jansen nowak kowalski andersson hansen wang li
zhang chen kim park nguyen singh kumar patel khan sato suzuki иванов иванова смирнов смирнова кузнецов попов
петров
"""

# A column with one of these words is about somebody else than the record's person.
OTHER_PERSON = (
    r"\b(?:spouse|wife|husband|partner|parent|mother|father|guardian|child|emergency|kin|referr|recipient"
    r"|beneficiar|agent|manager|supervisor|clerk|cashier|salesperson|rep\b|doctor|physician|landlord"
    r"|owner|assistant|teacher|seller|sales\b|driver (?!lic)|by\b)"
)
# Each tells a column from another of the same role.
QUALIFIERS = {
    "birth": BIRTH,
    "middle": r"middle|\bm ?name|отчество",
    "nickname": r"nick|alias|\baka\b",
    "former": r"maiden|former|previous|\bprev\b|\bprior\b|\bold\b",
    "work": r"\b(?:work|office|employer|business (?:e ?mail|phone|addr)|company (?:e ?mail|phone|addr))",
    "fax": r"\bfax\b",
    "shop": r"\b(?:store|shop|branch|warehouse|pickup)\b",
}
CONSENT_ONLY = (
    r"opt(?:ed)? ?in\b|consent\w*|permission|subscri\w*|\b(?:allow(?:s|ed)?|accepts?|receives?|can|ok|agreed?)\b"
    r"|einwillig\w*|zustimm\w*|toestemming|согласие"
)
CONSENT = rf"{CONSENT_ONLY}|marketing|newsletter|contactable|\b(?:e ?)?mailable|gdpr|promo"
# Each of these makes a column a consent, and one in which yes is the refusal.
REFUSAL = (
    r"opt(?:ed)? ?out\b|unsubscr\w*|\bdo ?not|\bdont\b|\bdn[cdem]\b|suppress\w*|widerspr\w*"
    r"|^no (?=e ?mail|mail|call|sms|contact)"
)
# In a consent's name, these do the second.
NEGATION = (
    r"\b(?:no|not|stop|withdrawn?|revoked|declined|refused|denied|blocked|excluded?|objections?|objected)\b"
)
# Such a column is about a personal number, and is not the number.
ABOUT_AN_ID = r"last ?(?:4|four)|expir|issu|\b(?:type|country|date)\b"
