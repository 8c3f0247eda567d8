"""Roughly what a US dollar costs in the unit that an exchange quotes. A spread needs only its cube root."""

# By the exchange's time zone. Where the unit is within about twice a dollar's worth, it is left out.
_PER_DOLLAR = {
    "Africa/Johannesburg": 1200,  # cents
    "America/Argentina/Buenos_Aires": 50,
    "America/Bogota": 3000,
    "America/Lima": 3,
    "America/Mexico_City": 15,
    "America/Santiago": 700,
    "America/Sao_Paulo": 3,
    "Asia/Bangkok": 33,
    "Asia/Calcutta": 65,
    "Asia/Hong_Kong": 8,
    "Asia/Istanbul": 5,
    "Asia/Jakarta": 13_000,
    "Asia/Jerusalem": 360,  # agorot
    "Asia/Karachi": 130,
    "Asia/Kolkata": 65,
    "Asia/Kuala_Lumpur": 4,
    "Asia/Manila": 50,
    "Asia/Riyadh": 4,
    "Asia/Seoul": 1200,
    "Asia/Shanghai": 7,
    "Asia/Taipei": 30,
    "Asia/Tel_Aviv": 360,  # agorot
    "Asia/Tokyo": 110,
    "Atlantic/Reykjavik": 120,
    "Europe/Bucharest": 4,
    "Europe/Budapest": 280,
    "Europe/Copenhagen": 6,
    "Europe/Istanbul": 5,
    "Europe/London": 70,  # pence
    "Europe/Moscow": 60,
    "Europe/Oslo": 8,
    "Europe/Prague": 22,
    "Europe/Stockholm": 9,
    "Europe/Warsaw": 4,
}


def usual_per_dollar(zone: str) -> float:
    return float(_PER_DOLLAR.get(zone, 1))
