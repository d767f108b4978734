"""A stand-in UniFi Network console.

UniFi Network has three APIs, each with its own paths and form of answer: the classic one (/api/s/<site>/...), V2
(/v2/api/site/<site>/...) and the Integration API (/integration/v1/...).
"""
