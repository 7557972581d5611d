"""Acks, resets, pings and pongs."""

from .bits import Bits, Malformed, require


def read_control(bits: Bits) -> dict[str, object]:
    fields: dict[str, object]
    match bits.u("first byte", 8):
        case 3:
            fields = {"stream": bits.u("stream nonce", 32), "receiver": bits.u("receiver nonce", 32)}
            fields["tag"] = bits.u("tag", 3)
            highest, bitmap = bits.number("highest", 12), bits.string("bitmap", 512)
            earlier = [highest - 1 - n for n in range(8 * len(bitmap)) if bitmap[n // 8] >> n % 8 & 1]
            fields["received"] = [highest, *earlier]
        case 4:
            fields = {"stream": bits.u("stream", 32), "sequence": bits.number("sequence", 12)}
        case 5:
            fields = {"id": bits.u("id", 8)}
        case 6:
            ping, arrival, wait = bits.u("id", 8), bits.signed("arrival", 28), bits.number("wait", 10, 2**52)
            require(abs(arrival) <= 2**52, "the arrival is out of range")
            fields = {"id": ping, "arrival": arrival, "wait": wait}
        case _:
            raise Malformed("the packet is not of this format")
    bits.finish()
    return fields
