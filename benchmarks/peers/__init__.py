"""mmcsc beside Label Studio and Potato, on one blinded A/B/Tie study, on 127.0.0.1 only."""
