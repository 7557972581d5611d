"""Writes the codings of "Notation", as strings of bits in the order of the stream."""


def unsigned(value: int, width: int) -> str:
    return "".join(str(value >> bit & 1) for bit in range(width))


def number(value: int, order: int) -> str:
    width = (value + (1 << order)).bit_length() - 1
    return "0" * (width - order) + "1" + unsigned(value + (1 << order), width)


def signed(value: int, order: int) -> str:
    return number(2 * value if value >= 0 else -2 * value - 1, order)


def raw(data: bytes) -> str:
    return "".join(unsigned(byte, 8) for byte in data)


def string(data: bytes) -> str:
    return number(len(data), 2) + raw(data)


def pack(bits: str) -> bytes:
    return int(bits[::-1], 2).to_bytes((len(bits) + 7) // 8, "little")
